"""Tell the encoding of a text file."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import IO

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.text import quoted

_BLOCK = 2**20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_PUNCTUATION = "\xa0€£°µ§«»–—‘’“”„…№"
_CJK_PUNCTUATION = "\u3000-\u303f\uff01-\uff5e℃㎡№"
# A label file has too few words for statistics. So an encoding is taken first if every run of
# non-ASCII characters comes out as a plausible piece of its language. The second name is the
# common core of the encoding, which the text must also fit.
_PLAUSIBLE = (
    ("cp1252", "cp1252", f"(?:[À-ÖØ-öø-ÿŒœŠšŽž]{{1,2}}|[{_PUNCTUATION}¿¡ºª×±½©®])(?<![À-Þ][À-Þ])"),
    ("cp1251", "cp1251", f"[{_PUNCTUATION}]*+(?:(?:[А-ЯЁІЇЄ]?[а-яёіїє]++)[{_PUNCTUATION}]*+)++"),
    ("cp949", "iso2022_kr", f"[가-힣{_CJK_PUNCTUATION}]+"),
    ("gb18030", "gb2312", f"[一-鿿{_CJK_PUNCTUATION}“”‘’…—]+"),
    ("cp932", "cp932", f"[ぁ-ヿ一-鿿{_CJK_PUNCTUATION}]+"),
    ("euc_jp", "euc_jp", f"[ぁ-ヿ一-鿿{_CJK_PUNCTUATION}]+"),
    ("big5", "big5", f"[一-鿿{_CJK_PUNCTUATION}]+"),
)


def detect_encoding(stream: IO[bytes], given: str | None, ledger: Ledger) -> str:
    if given is not None:
        try:
            b"a".decode(given, "ignore")
        except (LookupError, ValueError):
            raise InputError(
                f"The encoding {quoted(given)} is unknown. Give --encoding a name such as utf-8, "
                "cp1252, cp1251, shift_jis or gbk."
            ) from None
        return "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given
    stream.seek(0)
    head = stream.read(4096)
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) <= max(even, odd) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(re.findall(rb"[\x00-\x08\x0e-\x19]", head)) > max(8, len(head) / 20):
        raise InputError(
            "It is not text, nor any other kind of file that can hold labels. "
            "Give CSV, TSV, xlsx, Parquet or JSON."
        )
    evidence = _first_lines_not_in_utf8(stream)
    if evidence is None:
        return "utf-8"
    name, example = _legacy_encoding(evidence)
    ledger.warn(
        f"The text is not UTF-8 and was read as {name}, which gives {quoted(example)}. "
        "If that is garbled, name the right encoding with --encoding."
    )
    return name


@contextmanager
def decoded(stream: IO[bytes], encoding: str) -> Iterator[TextIOWrapper]:
    """The stream as text from its start, with its line ends untouched. It stays open after."""
    stream.seek(0)
    text = TextIOWrapper(stream, encoding, newline="")
    try:
        yield text
    except UnicodeError:
        raise InputError(
            f"The text is not valid {encoding.removesuffix('-sig')} throughout. If it was cut "
            "short, get it again; otherwise name its encoding with --encoding."
        ) from None
    finally:
        if not stream.closed:
            text.detach()


def _first_lines_not_in_utf8(stream: IO[bytes]) -> list[bytes] | None:
    stream.seek(0)
    seen_utf8 = False
    while block := stream.read(_BLOCK) + stream.readline(64 * _BLOCK):
        if block.isascii():
            continue
        if _decodes(block, "utf-8"):
            seen_utf8 = True
            continue
        lines = [line for line in block.splitlines() if not line.isascii()]
        bad = [line for line in lines if not _decodes(line, "utf-8")]
        # A few lines in an Asian encoding are valid UTF-8 by chance, but not as accented letters.
        accented = re.compile(rb"[A-Za-z]\xc3[\x80-\xbf]")
        good = set(lines).difference(bad)
        if seen_utf8 or len(bad) * 4 <= len(lines) or any(map(accented.search, good)):
            raise InputError(
                f"Some of the text is UTF-8 and some is not, such as "
                f"{quoted(bad[0].decode(errors='replace'))}. Save the whole file as UTF-8, give "
                "its parts as separate files, or name one encoding with --encoding."
            )
        return list(dict.fromkeys(lines))[:500]
    return None


def _legacy_encoding(lines: list[bytes]) -> tuple[str, str]:
    sample = b"\n".join(lines)
    name = next((names[0] for names in _PLAUSIBLE if _is_plausible(sample, *names)), None)
    if name is None:
        from charset_normalizer import from_bytes

        usual = [f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 932, 949, 874)]
        usual += ["gb18030", "big5", "euc_jp", "koi8_r", "mac_roman"]
        best = from_bytes(sample, cp_isolation=usual).best()
        name = best.encoding if best else "cp1252" if _decodes(sample, "cp1252") else "latin-1"
    return name, lines[0].decode(name, "replace")


def _is_plausible(sample: bytes, name: str, core: str, pattern: str) -> bool:
    try:
        text = sample.decode(name)
        text.encode(core)
    except UnicodeError:
        return False
    if name != "cp1252" and re.search(r"[a-z][^\W\x00-\x7f][a-z]", text):
        return False  # a lone letter inside a Latin word is an accent in some other encoding
    in_latin_words = re.search(r"[A-Za-z][^\0-\x7f]|[^\0-\x7f][A-Za-z]", text)
    if name == "cp1252" and not in_latin_words and re.search(r"[^\0-\x7f]{2}", text):
        return False
    runs = re.findall(r"[^\x00-\x7f]+", text)
    return sum(bool(re.fullmatch(pattern, run)) for run in runs) >= 0.9 * len(runs)


def _decodes(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True
