"""Methods × tasks × seeds."""
