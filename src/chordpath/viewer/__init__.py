"""The page of one piece, and the editor that serves it. `web/` holds the one front end of both."""
