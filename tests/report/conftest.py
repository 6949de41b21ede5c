import pytest

from chordpath.music.label import Key
from chordpath.music.numeral import parse_numeral, symbol

COLUMNS = "onset duration key measure beat seconds numeral symbol confidence cadence movement"


@pytest.fixture
def saved(tmp_path):
    """Write an analysis such as `C: I V7 I!PAC ; a: i`, a chord to a beat. A semicolon starts a movement."""

    def saved(text, name="piece.tsv"):
        lines, key, movement = [COLUMNS.split()], None, 1
        for word in text.split():
            if word == ";":
                movement += 1
            elif word.endswith(":"):
                key = word[:-1]
            else:
                chord, _, cadence = word.partition("!")
                figure, _, written = chord.partition("=")
                time, written = len(lines) - 1, written or symbol(parse_numeral(figure, Key.parse(key)))
                place = [time // 4 + 1, time % 4 + 1, time / 2]
                lines.append([time, 1, key, *place, figure, written, 0.9, cadence, movement])
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join("\t".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")
        return path

    return saved
