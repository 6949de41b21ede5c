"""Keys and Roman numerals of a piece, as the best path through a trellis."""
