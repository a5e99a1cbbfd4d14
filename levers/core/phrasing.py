"""What the wording of a message says about it, apart from any keyword.

The word lists are English. Other languages come out as `SHORT` or `OTHER`, which never withhold
a tool that the conversation has not given a reason to withhold.
"""

from enum import IntEnum
from itertools import dropwhile, pairwise, product

from levers.core.masking import MASK
from levers.core.matching import Text


class Form(IntEnum):
    QUESTION = 1  # asks for general knowledge, and stands alone
    REQUEST = 2  # asks for something new to be done or looked up
    FOLLOW_UP = 3  # agrees, refuses or refers back
    SHORT = 4
    OTHER = 5
    UNREAD = 6  # too long to judge, or never seen


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FILLERS = _words("hi hello hey please kindly so well now also just then thanks thank")
_QUESTION_STARTS = _words("what whats why how who which when where explain describe define")
_ANSWERS = _words(
    """yes yeah yep yup sure ok okay alright correct right exactly confirm confirmed perfect great
    fine good sounds proceed continue go no nope not actually and but"""
)
_BACK_REFERENCES = _words(
    "it its that those these them they their one ones there else other another again instead same"
)
_OWN_DATA = _words("my our mine ours today tomorrow tonight yesterday currently latest now")
_THE_TWO_OF_US = _words("i me my mine we us our you your")
_OWN_DOINGS = frozenset(product(_words("did have am are was were"), ("i", "we")))
_POLITE_ASKS = frozenset(product(_words("can could would will"), ("you", "i", "we")))
_WISHES = _words("need want wanna like looking")
_VERBS = _words(
    """add apply approve archive assign book build buy calculate call cancel change check clear
    close convert copy create delete deploy disable download draft draw edit email enable execute
    export fetch file find fix generate get give import install invite list look make merge message
    move open order pay play post publish purge put read refund remind remove rename renew replace
    reschedule reserve reset restart restore return revoke run save schedule search send set share
    show start stop submit switch sync track transfer translate truncate turn update upgrade upload
    verify write"""
)
_AGREEMENTS = _words(
    "yes yeah yep yup sure ok okay alright please proceed continue go sí si oui ja"
)
_COURTESIES = _AGREEMENTS | _words(
    """hi hello hey hiya greetings morning afternoon evening thanks thank thx cheers bye goodbye
    no nope sorry great perfect good fine help appreciate hola buenas buenos gracias adiós bonjour
    salut merci hallo danke tschüss olá oi obrigado obrigada ciao grazie привет здравствуйте спасибо
    مرحبا شكرا नमस्ते धन्यवाद"""
)
_SMALL_TALK = _words(
    """a afternoon all am and are be been can could d day do does else enough everything for got
    has have helpful how i is it just later ll lot m many me much need nice night nothing now
    question re really s see so soon t that the there this to today ve very was weekend what who
    will with would you your días tardes noches muchas mil beaucoup vielen dank guten tag muito"""
)
_UNSPACED_COURTESIES = (
    *("你好", "您好", "谢谢", "謝謝", "再见", "好的", "こんにちは", "ありがとう", "さようなら"),
    *("はい", "안녕", "감사", "สวัสดี", "ขอบคุณ"),
)
_SHORT_WORDS, _SHORT_CHARS, _COURTESY_CHARS = 4, 30, 14
_ASKS = ("?", "？", "؟", "please", "confirm ", "provide ", "let me know", "tell me", " need ")


def form_of(text: Text) -> Form:
    words = text.words
    start = next((i for i, word in enumerate(words) if word not in _FILLERS), len(words))
    opening = words[start : start + 4]
    first = opening[0] if opening else ""
    refers_back = not _BACK_REFERENCES.isdisjoint(words) or words[-1:] == ["this"]
    if first in _ANSWERS or opening[:2] in (["what", "about"], ["how", "about"]):
        return Form.FOLLOW_UP
    if first in _QUESTION_STARTS:
        if refers_back:
            return Form.FOLLOW_UP
        return Form.REQUEST if _is_about_a_record(text) else Form.QUESTION
    if _asks_for_action(opening):
        return Form.REQUEST
    if refers_back:
        return Form.FOLLOW_UP
    is_short = len(words) <= _SHORT_WORDS and len(text.folded) <= _SHORT_CHARS
    return Form.SHORT if is_short else Form.OTHER


def _is_about_a_record(text: Text) -> bool:
    """Only a tool can answer "Where is my parcel?", "When is ORD12 due?" or "What did I spend?"."""
    return (
        not _OWN_DATA.isdisjoint(text.words)
        or not _OWN_DOINGS.isdisjoint(pairwise(text.words))
        or not all(map(str.isalpha, text.words))
        or MASK in text.folded
    )


def _asks_for_action(opening: list[str]) -> bool:
    if tuple(opening[:2]) in _POLITE_ASKS:
        return opening[2:3] != ["do"]
    if opening[:1] in (["i"], ["we"]):
        return not _WISHES.isdisjoint(opening)
    return bool(opening) and opening[0] in _VERBS


def is_courtesy(text: Text) -> bool:
    """A greeting, thanks, a farewell or a bare yes or no, with at most a name beside it."""
    if not text.words:
        return len(text.folded) <= _COURTESY_CHARS and any(
            phrase in text.folded for phrase in _UNSPACED_COURTESIES
        )
    others = [word for word in text.words if word not in _COURTESIES and word not in _SMALL_TALK]
    if not others:
        return True
    is_plain = len(others) == 1 and form_of(text) not in (Form.QUESTION, Form.REQUEST)
    return is_plain and not _COURTESIES.isdisjoint(text.words)


def asks_for_nothing(text: Text) -> bool:
    """A subject ends with "No, thanks", and goes on with "Yes, thanks"."""
    return is_courtesy(text) and _AGREEMENTS.isdisjoint(text.words) and "do" not in text.words


def opens_a_subject(text: Text, *, was_asked: bool) -> bool:
    """Whether a message can be told apart from a follow-up, or from an answer to a question."""
    words = list(dropwhile(_FILLERS.__contains__, text.words))
    form = form_of(text)
    if len(words) <= 2 or form is Form.FOLLOW_UP:
        return False
    if words[0] in _QUESTION_STARTS:
        return _THE_TWO_OF_US.isdisjoint(words)  # "When will I get my money?"
    # "Send it again" refers back, and "Write a script that sorts" does not.
    refers_back = not _BACK_REFERENCES.isdisjoint(words[:4] + words[-1:])
    return form is Form.REQUEST and not (was_asked or refers_back)


def awaits_answer(reply: Text) -> bool:
    """Whether the assistant left the turn open: it asked for something, or never got to reply."""
    return not reply.folded or any(sign in reply.folded for sign in _ASKS)
