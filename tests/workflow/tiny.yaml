# The smallest settings under which every stage still runs. The tests add a corpus of their own.
version: 1
