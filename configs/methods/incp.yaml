# INCP with structured negatives, scored by the combined statistics. Each bundle's own config is this method.
train#trainer#about#method: incp
