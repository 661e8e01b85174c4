import subprocess
import sys
import unicodedata

import pytest

from x2vec.data.text.tokens import Tokenizer, join_phrases


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("„Größe“ der Straße – ÄRGER!", "größe der straße ärger"),
        ("Ёж — это «ЗВЕРЬ», й.", "ёж это зверь й"),
        ("नमस्ते दुनिया। हिन्दी", "नमस्ते दुनिया हिन्दी"),
        ("我们的，iPhone手机。", "我们 的 iphone 手机"),
        ("コーヒーが好き 한국어 말", "コーヒー が 好き 한국어 말"),
        ("ฉันรักภาษาไทย", "ฉัน รัก ภาษา ไทย"),
        ("ປະເທດລາວ ខ្ញុំស្រឡាញ់", "ປະເທດ ລາວ ខ្ញុំ ស្រឡាញ់"),
        ("ﾊﾟﾝ パン ｺｰﾋｰ", "パン パン コーヒー"),
        ("\ufeb3\ufefc\ufee1 سلام ســلام", "سلام سلام سلام"),
        ("İzmir IT i\u0307zmir", "izmir it izmir"),
        ("C++, C#/F# (C) g++. C++17 用C++写", "c++ c# f# c g++ c++ 17 用 c++ 写"),
        ("A+ a+b x+1 1+1 page#2 C#m", "a+ a b x 1 1 1 page 2 c m"),
        (".NET, ASP.NET net ...net a.network", ".net asp .net net net a network"),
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
    assert Tokenizer(segmented=True).tokenize(unicodedata.normalize(form, text)) == expected.split(" ")


def test_settings_without_a_version_keep_the_first_rules():
    found = Tokenizer.of({}).tokenize("我们 コーヒーが C++ .NET İz ﾊﾟﾝ")
    assert found == ["我", "们", "コーヒー", "が", "c", "net", "i\u0307z", "ﾊﾟﾝ"]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_turkish_has_its_own_lower_case(form):
    text = unicodedata.normalize(form, "ILIK İLİK MİLLÎ")
    assert Tokenizer(language="tr").tokenize(text) == ["ılık", "ilik", "millî"]


def test_case_and_punctuation_can_stay():
    stored = {"keep_case": True, "keep_punctuation": True}
    assert Tokenizer.of(stored).tokenize("It's 3, 'NLP'.") == ["It's", "3", ",", "'", "NLP", "'", "."]


def test_pretokenized_only_splits():
    tokenizer = Tokenizer.of({"pretokenized": True})
    assert tokenizer.tokenize("Cafe\u0301,  a\u00a0b\tX.") == ["Cafe\u0301,", "a\u00a0b", "X."]


def test_keys_are_normalised_as_the_corpus_was():
    keys = [Tokenizer().key(text) for text in ("King", "“King,”", "New York", "?!", "C++.")]
    assert keys == ["king", "king", "new_york", "?!", "c++"]
    assert Tokenizer(keep_case=True).key("King") == Tokenizer.of({"pretokenized": True}).key("King") == "King"


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("text", ["c++", "c#", "$5", "5%", "-1", ".env", "a*", "js#"])
def test_a_key_keeps_its_signs(text, version):
    assert Tokenizer(version).key(text.upper()) == text


def test_phrases_join_from_the_left():
    assert join_phrases(["a", "b", "c", "b", "c"], {"a_b", "b_c", "a_b_c"}) == ["a_b", "c", "b_c"]


def test_importing_is_light():
    code = "import sys, x2vec.data.text.tokens as t; t.Tokenizer(segmented=True).tokenize('Größe');"
    code += "print({'numpy', 'numba', 'pydantic', 'icu4py'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
