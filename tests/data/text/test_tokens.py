import subprocess
import sys
import unicodedata

import pytest

from x2vec.data.text.tokens import join_phrases, normalize_key, tokenize


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("„Größe“ der Straße – ÄRGER!", "größe der straße ärger"),
        ("Ёж — это «ЗВЕРЬ», й.", "ёж это зверь й"),
        ("नमस्ते दुनिया। हिन्दी", "नमस्ते दुनिया हिन्दी"),
        ("兰叶春，iPhone手机。", "兰 叶 春 iphone 手 机"),
        ("コーヒーが好き 한국어 말", "コーヒー が 好 き 한국어 말"),
        ("#NLP#ml @Bob me@x.org #1 #话题#", "#nlp #ml @bob me x org 1 #话题"),
        ("Don’t 'tis dogs' l'été", "don't tis dogs l'été"),
        ("3.14, 1,000. end.Next well-known", "3.14 1,000 end next well known"),
        ("new_york _emphasis_", "new_york emphasis"),
        ("ﬁne hy\u00adphen ＡＢＣ a\u00a0b\u200bc", "fine hyphen abc a b c"),
        ("ok👍🏽👍 👨\u200d👧 ❤\ufe0f", "ok 👍🏽 👍 👨\u200d👧 ❤"),
        ("\x1b[1;32mgreen\x1b[m", "green"),
        ("ΟΔΟΣ", "οδος"),
    ],
)
def test_raw_text(text, expected, form):
    assert tokenize(unicodedata.normalize(form, text), {}) == expected.split(" ")


def test_case_and_punctuation_can_stay():
    stored = {"keep_case": True, "keep_punctuation": True}
    assert tokenize("It's 3, 'NLP'.", stored) == ["It's", "3", ",", "'", "NLP", "'", "."]


def test_pretokenized_only_splits():
    assert tokenize("Cafe\u0301,  a\u00a0b\tX.", {"pretokenized": True}) == ["Cafe\u0301,", "a\u00a0b", "X."]


def test_keys_are_normalised_as_the_corpus_was():
    assert [normalize_key(text, {}) for text in ("King", "New York", "?!")] == ["king", "new_york", "?!"]
    assert (
        normalize_key("King", {"keep_case": True}) == normalize_key("King", {"pretokenized": True}) == "King"
    )


def test_phrases_join_from_the_left():
    assert join_phrases(["a", "b", "c", "b", "c"], {"a_b", "b_c", "a_b_c"}) == ["a_b", "c", "b_c"]


def test_importing_is_light():
    code = "import sys, x2vec.data.text.tokens; print({'numpy', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
