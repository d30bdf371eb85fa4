"""A fact as it is read from text, and the ways in which facts can follow one another."""

import re
from dataclasses import dataclass, replace

from memproxy.language.contacts import has_contact
from memproxy.language.terms import terms_of

NOTE, INSTRUCTION, DECISION = "user.note", "user.instruction", "user.decision"
UNKEYED = NOTE, INSTRUCTION, DECISION
WHOLE_FAMILY = "*"
VITAL = tuple(
    f"user.{key}"
    for key in ("allergy", "family_allergy", "diet", "diet_restriction", "family_diet", "health")
)
"""Keys of facts that it could do harm to miss."""

REFERS_TO = " (re: "
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_VALUE_TYPES = {
    "email": r"\S+@\S+\.\w+",
    "url": r"https?://\S+|(?:[\w-]+\.)+[a-z]{2,}(?:/\S*)?",
    "date": rf"(?:the )?\d{{1,2}}(?:st|nd|rd|th)? (?:of )?{_MONTH}(?:,? \d{{4}})?"
    rf"|{_MONTH} (?:the )?\d{{1,4}}(?:st|nd|rd|th)?(?:,? \d{{4}})?|\d{{4}}-\d\d-\d\d"
    r"|\d{1,4}[/.]\d{1,2}[/.]\d{1,4}|(?:\d{4}年)?\d{1,2}月(?:\d{1,2}[日号])?",
    "phone": r"\+?[\d(][\d ().-]{6,18}\d",
    "quantity": r"(?:about |around )?[$€£¥]?\d[\d,.']* ?[^\d,]{0,30}",
}
_PRIVATE_KEY = re.compile(
    r"e_?mail|phone_number|(?:phone|mobile|cell)$|address|post_?code|zip|passport|social_security"
    r"|ssn|iban|wechat|whatsapp|(?:\b|_)id(?:_|$)|(?:bank|licen[cs]e|card|policy)_(?:account|number)"
    r"|(?:account|insurance|tax|nhs|routing|member\w*|customer|flyer|identity|mobile|\b)_?number"
)
_STREET = re.compile(
    r"(?i)\b\d{1,5}[a-z]?,? (?:[\w.']+ ){1,4}(?:street|st|road|rd|avenue|ave|lane|ln|drive|dr"
    r"|boulevard|blvd|way|close|court|place|square|terrace|crescent)\b"
    r"|\b(?:rua|rue|calle|via|avenida) [\w ]{2,40},? \d|stra(?:ss|ß)e \d|[路街道巷弄]\d+号"
)
_NEGATION = re.compile(r"(?i)\b(?:never|no longer|not?|cannot|\w+n't)\b|不再|不|没有?")
_SAME_THING = {"film": "movie", "tv_show": "show", "beverage": "drink", "writer": "author"}
_LONG_NUMBER = re.compile(r"\d(?:[ -]?\d){6,}")


@dataclass(frozen=True)
class Statement:
    key: str
    value: str
    text: str
    """The words that state it."""
    category: str
    value_type: str
    family: str
    """Only facts of one family can replace each other."""
    slot: str
    """A family has one current fact in each slot."""
    ends: str | None = None
    """The slot whose fact this takes back if the values agree, or WHOLE_FAMILY."""
    sensitive: bool = False
    kind: str = ""
    """One of `labels.KINDS`, or empty until the reader has seen it."""
    matter: str = ""
    """The private matter that it tells of, if any."""
    expires_at: float | None = None
    is_change: bool = False
    """Its message says that something earlier is over or different now."""
    is_sure: bool = True
    """The reader had little doubt of it. Only then may it go with the profile."""

    @property
    def normal(self) -> str:
        denied = self.key in UNKEYED and _NEGATION.search(self.value)
        return normal(self.value) + (" not" if denied else "")


def with_referent(statement: Statement, referent: str) -> Statement:
    """ "Go with the second" is another fact in each chat, so that is part of what it says."""
    text = f"{statement.text}{REFERS_TO}{referent})"
    if not statement.family.startswith("note:"):
        return replace(statement, text=text)
    whole = note(text)
    return replace(statement, text=text, value=whole.value, family=whole.family)


def own_words(text: str) -> str:
    """A fact's text without what it refers to."""
    return text.partition(REFERS_TO)[0]


def referent_of(text: str) -> str:
    return text.partition(REFERS_TO)[2].removesuffix(")")


def normal(value: str) -> str:
    """Equal for two spellings of one value."""
    return " ".join(terms_of(value)) or value.casefold()


def value_type(value: str) -> str:
    for name, pattern in _VALUE_TYPES.items():
        if re.fullmatch(pattern, value, re.IGNORECASE):
            return name
    return "address" if _STREET.search(value) else "text"


def make(
    key: str,
    value: str,
    text: str,
    category: str,
    *,
    family: str | None = None,
    slot: str = "",
    ends: str | None = None,
) -> Statement:
    """By default a key has one value at a time."""
    value = value.strip(' .,!;:。，！；"“”')
    kind = value_type(value)
    private_key = is_private(key)
    if kind in ("phone", "quantity", "text") and private_key:
        named = re.search("address|phone|mobile|cell", key)
        kind = "identifier" if not named else "address" if named[0] == "address" else "phone"
    elif kind == "phone":
        kind = "quantity"
    sensitive = (
        private_key
        or bool(has_contact(text) or _STREET.search(text))
        or bool(
            re.search(r"(?i)number|account|call|reach|号|电话", text) and _LONG_NUMBER.search(text)
        )
    )
    return Statement(key, value, text, category, kind, family or key, slot, ends, sensitive)


def one_of_many(key: str, value: str, text: str, category: str, topic: str = "") -> Statement:
    """A key that has many values at once. Keys with one `topic` contradict each other."""
    return make(key, value, text, category, family=f"{topic or key}:{normal(value)}")


def is_private(key: str) -> bool:
    return bool(_PRIVATE_KEY.search(key.removeprefix("user."))) and "favorite" not in key


def no_longer(key: str, ended: str, value: str, text: str, category: str) -> Statement:
    """Takes back the value of the key `ended`."""
    return make(key, value, text, category, family=ended, slot=f"was {normal(value)}", ends="")


def job_change(text: str) -> Statement:
    """Stands in the employer's place until the next one is named."""
    return make("user.job_change", text, text, "context", family="user.employer")


def favorite_family(thing: str) -> str:
    return f"user.favorite_{_SAME_THING.get(thing, thing)}"


def favorite(thing: str, rank: int, value: str, text: str, starts_list: bool = False) -> Statement:
    key = f"user.favorite_{thing}"
    return make(
        key if rank == 1 else f"{key}.{rank}",
        value,
        text,
        "preference",
        family=favorite_family(thing),
        slot=str(rank),
        ends=WHOLE_FAMILY if starts_list else None,
    )


def preference(winner: str, loser: str, text: str) -> Statement:
    pair = "|".join(sorted([normal(winner), normal(loser)]))
    return make("user.prefers", f"{winner} over {loser}", text, "preference", family=f"pair:{pair}")


def note(text: str, category: str = "other") -> Statement:
    """A lasting statement that fits no key, kept as said. Saying the opposite replaces it."""
    gist = normal(re.sub(r"(?i)\b(?:any ?more|still)\b", " ", _NEGATION.sub(" ", text)))
    return make(NOTE, text, text, category, family=f"note:{gist}")


def key_name(words: str) -> str:
    words = re.sub(r"'s\b", "", words.casefold()).replace("colour", "color")
    return "_".join(re.findall(r"\w+", words))


def singular(noun: str) -> str:
    if re.search(r"(ss|us|is|series|species|news)$", noun):
        return noun
    if re.search(r"(movie|cookie|smoothie|veggie|brownie|pie)s$", noun):
        return noun[:-1]
    return re.sub(r"(?<=sh|ch)es$|s$", "", re.sub(r"ies$", "y", noun))
