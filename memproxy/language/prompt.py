"""What a prompt is after: what it wants, its terms, and the time that it asks about."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memproxy.block import count_tokens
from memproxy.language.extraction import Context, statements_in
from memproxy.language.follow_ups import is_follow_up, with_context
from memproxy.language.labels import LOOKING_BACK
from memproxy.language.passages import PASSAGE_TOKENS
from memproxy.language.periods import Period, read_period
from memproxy.language.reader import Reader, Reading
from memproxy.language.statement import WHOLE_FAMILY
from memproxy.language.subjects import has_subject, subject_of_look_back
from memproxy.language.terms import CJK, date_terms, search_terms, terms_of

_ENDS = 200
"""A request stands at the start or the end of a paste. This many characters of each are read."""
_SURELY_LOOKS_BACK = 0.5
_MIN_CHANCE_OF_A_RECAP = 0.05
"""It is low, as a past time with no subject beside it can mean little else."""
_MIN_CHANCE_OF_FORMER = 0.5

_IDENTIFIER = re.compile(
    r"\b(?=\w*[a-z])(?:\w+_\w+|[a-z]+\d{3,}\w*|\d+[a-z]+\d\w{3,})\b", re.IGNORECASE | re.ASCII
)
_HAN = re.compile(f"[{CJK}]")


@dataclass(frozen=True)
class Prompt:
    text: str
    """What is embedded: the prompt, the two ends of a long one, a follow-up with its context, or
    the subject of a look back."""
    reading: Reading
    terms: tuple[str, ...]
    identifiers: frozenset[str]
    """Terms such as error codes, which are worth finding wherever they stand."""
    names_a_subject: bool
    """False for "Where did we leave off?" and "What did we talk about yesterday?"."""
    about_past: bool
    """It asks how things were before they changed."""
    period: Period | None
    in_cjk: bool
    states: Mapping[tuple[str, str], tuple[str, str]]
    """The key and value of each fact that it states itself, by family and slot."""
    takes_back: frozenset[tuple[str, str]]
    """The family and value of each fact that it says is over."""

    def chance(self, *wants: str) -> float:
        """That it wants any of these."""
        return sum(self.reading.wants[want] for want in wants)

    @property
    def looks_back(self) -> bool:
        return self.chance(*LOOKING_BACK) >= 0.5

    @property
    def reaches_for_an_answer(self) -> float:
        """If it looks back at all, the chance that it is for something that the assistant said."""
        return self.chance("reuse") / (self.chance(*LOOKING_BACK) or 1)

    @property
    def wants_recap(self) -> bool:
        may_look_back = self.chance(*LOOKING_BACK) >= _MIN_CHANCE_OF_A_RECAP
        return may_look_back and self.period is not None and not self.names_a_subject


def read_prompt(
    text: str, now: float, history: Sequence[tuple[str, str]] = (), reader: Reader | None = None
) -> Prompt:
    """`history` holds the role and text of the messages before it, oldest first. Without a
    reader, a prompt wants nothing in particular."""
    typed = text = text.strip()
    reading = reader.skim(typed) if reader else Reading()
    stated = statements_in(typed, reading, Context())
    if len(text) > 2000 or (len(text) > 2 * _ENDS and count_tokens(text) > PASSAGE_TOKENS):
        text = f"{text[:_ENDS].rsplit(' ', 1)[0]} {text[-_ENDS:].split(' ', 1)[-1]}"
    elif history and is_follow_up(text) and reading.want != "resume":
        text = with_context(text, history)
        reading = reader.skim(text) if reader else reading
    period = read_period(text, now)
    names_a_subject = has_subject(text.replace(period.words, " ") if period else text)
    terms = search_terms(text)
    if names_a_subject and sum(map(reading.wants.__getitem__, LOOKING_BACK)) >= _SURELY_LOOKS_BACK:
        text = subject_of_look_back(text)
        terms = tuple(filter(set(terms_of(text)).__contains__, terms)) or terms
    if period and names_a_subject:  # "ago" would find every text that names a time
        of_time = set(terms_of(period.words)) - set(date_terms(period.start))
        terms = tuple(term for term in terms if term not in of_time) or terms
    return Prompt(
        text=text,
        reading=reading,
        terms=terms,
        identifiers=frozenset(terms_of(" ".join(_IDENTIFIER.findall(typed[:8000])[:8]))),
        names_a_subject=names_a_subject,
        about_past=reading.want == "recall" and reading.former >= _MIN_CHANCE_OF_FORMER,
        period=period,
        in_cjk=len(_HAN.findall(text)) > len(text) / 4,
        states={(fact.family, fact.slot): (fact.key, fact.normal) for fact in stated},
        takes_back=frozenset(
            (fact.family, fact.normal) for fact in stated if fact.ends not in (None, WHOLE_FAMILY)
        ),
    )
