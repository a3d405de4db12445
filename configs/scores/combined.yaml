# The bundle's own evidence, whichever method has replaced its score.
score: "%combined"
