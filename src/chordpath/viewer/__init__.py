"""An analysis as one offline web page: the music in lines, labels under it, and playback."""
