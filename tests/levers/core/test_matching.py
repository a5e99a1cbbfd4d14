import pytest

from levers.core.matching import KeywordMatcher, Text


def matches(keyword, text):
    return bool(KeywordMatcher({"tool": [keyword], "other": ["zz*"]}).match(Text.of(text)))


@pytest.mark.parametrize(
    ("keyword", "text"),
    [
        ("refund", "REFUND, please"),
        ("straße", "STRASSE"),
        ("money back", "my money\n back!"),
        ("order", "the order's status"),
        ("order", "order_id is 4"),
        ("e-mail", "send an e mail"),
        ("query", "two queries"),
        ("box", "boxes"),
        ("status", "statuses"),
        ("invoices", "one invoice"),
        ("policies", "the policy"),
        ("credit card", "my credit cards"),
        ("refund*", "it was refunded"),
        ("money ba*", "money back"),
        ("取消", "请取消订单"),
        ("restart", "请restart服务"),
        ("キャンセル", "予約をキャンセルして"),
        ("ยกเลิก", "กรุณายกเลิกคำสั่ง"),
        ("주문", "주문을 취소"),
        ("किताब", "मेरी किताब दो"),
        ("refund", "✅️refund"),
        ("💸", "send💸"),
    ],
)
def test_matches(keyword, text):
    assert matches(keyword, text)


@pytest.mark.parametrize(
    ("keyword", "text"),
    [
        ("cat", "location"),
        ("run", "truncate"),
        ("cat", "cates"),
        ("news", "a new one"),
        ("uses", "tell us"),
        ("sí", "si"),
        ("money back", "back money"),
        ("money back", "money"),
        ("fund*", "refund"),
        ("refund*", "refuse"),
        ("money ba*", "money"),
        ("कि", "किताब"),
        ("a.c", "abc"),
    ],
)
def test_does_not_match(keyword, text):
    assert not matches(keyword, text)


def test_a_keyword_can_belong_to_several_tools():
    matcher = KeywordMatcher({"a": ["bill", "pay*"], "b": ["bill"], "c": ["ship"]})
    assert matcher.match(Text.of("Paying bills")) == {"a": ("bill", "pay*"), "b": ("bill",)}
