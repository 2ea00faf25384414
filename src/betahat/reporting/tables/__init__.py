"""Tables of models, of summary statistics and of balance, and the formats that they are written in."""
