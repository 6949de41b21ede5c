"""Scores of MuseScore 3 and 4. They are translated to MusicXML, which gives their notes and their look."""
