"""Labels and analyses as text: RomanText, DCML and tables."""
