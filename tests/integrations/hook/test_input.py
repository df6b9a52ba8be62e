"""Property tests of `parse_push`. `HYPOTHESIS_PROFILE=long` fuzzes for longer."""

from hypothesis import given
from hypothesis import strategies as st

from jitrisk import JitriskError
from jitrisk.integrations.hook import push
from jitrisk.text import decode

OBJECT_IDS = st.sampled_from(["0" * 40, "0" * 64, "a1" * 20, "0b" * 32])
WORDS = st.text(st.characters(exclude_characters=" \r\n"), min_size=1, max_size=6)
LOCAL_REFS = st.lists(WORDS | OBJECT_IDS, min_size=1, max_size=4).map(" ".join)


@given(st.lists(st.tuples(LOCAL_REFS, OBJECT_IDS, WORDS.map("refs/heads/{}".format), OBJECT_IDS), max_size=4))
def test_parse_push_accepts_spaces_in_local_ref(lines):
    parsed = push.parse_push("origin", "".join(" ".join(line) + "\n" for line in lines))
    assert [update[:3] for update in parsed.updates] == [line[:3] for line in lines if int(line[1], 16)]
    assert parsed.remote_object_ids == [old_id for *_, old_id in lines if int(old_id, 16)]


@given(st.lists(st.binary(max_size=5).map(decode) | OBJECT_IDS | st.sampled_from([" ", "\n"])).map("".join))
def test_parse_push_rejects_malformed_input_or_returns_ids_from_it(text):
    try:
        parsed = push.parse_push("origin", text)
    except JitriskError as error:
        assert "is not a line from `git push`" in str(error)
    else:
        assert all(update.new_id in text.replace("\r", "") for update in parsed.updates)
