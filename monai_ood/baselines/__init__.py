"""The comparison methods. A config names each class by its module, so that a new method needs no edit here."""
