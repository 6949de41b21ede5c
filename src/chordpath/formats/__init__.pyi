from .midi.writer import write_piece as write_piece
