import pytest

from levers.core.conversation import MAX_REPLY_CHARS, reply_ending
from levers.core.masking import MASK, mask


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("write to a.b+c@mail.example.com.", "write to #."),
        ("josé@correo.es", "#"),
        ("请发到a@example.com谢谢", "请发到#谢谢"),
        ("card 4111 1111 1111 1111 ok", "card # ok"),
        ("4111-1111-1111-1111", "#"),
        ("378282246310005", "#"),
        ("4111111111111111 12 29", "#"),
        ("key sk-ant-api03-AbCdEf0123456789", "key #"),
        ("slg_0123456789abcdef0123", "#"),
        ("id=AKIAABCDEFGHIJKLMNOP", "id=#"),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOjF9.c2ln", "#"),
        ("Password: hunter2 thanks", "Password: # thanks"),
        ("my password is sunshine", "my password is #"),
        ('{"api_key": "abc"}', '{"api_key": #}'),
        ("**Password:** hunter2", "**Password:** #"),
        ("**API key**: `abc123`", "**API key**: #"),
        ("password:\n\thunter2", "password:\n\t#"),
        ("密码：hunter2", "密码：#"),
        ("Passwort: hunter2", "Passwort: #"),
        ("mot de passe : hunter2", "mot de passe : #"),
        ("4111 - 1111  1111 - 1111", "#"),
        ("DB_PASSWORD  = hunter2", "DB_PASSWORD  = #"),
        ("passphrase: 'correct horse' ok", "passphrase: # ok"),
        ("Authorization: Basic dXNlcjpwYXNz", "Authorization: Basic #"),
        ("-----BEGIN PGP PRIVATE KEY BLOCK-----\nx\n-----END PGP PRIVATE KEY BLOCK-----", "#"),
        ("Authorization: Bearer abcdefghijklmnopqrstuvwxyz", "Authorization: Bearer #"),
        ("redis://app:s3cret@db/0", "redis://app:#@db/0"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- ok", "# ok"),
    ],
)
def test_hides(text, expected):
    assert mask(text) == expected.replace("#", MASK)


@pytest.mark.parametrize(
    "text",
    [
        "order 1234567890123 on 2027-01-02",
        "my password is wrong",
        "ask-me-anything-about-refunds",
        "meet @ noon",
        "https://example.com:8080/orders",
    ],
)
def test_leaves_alone(text):
    assert mask(text) == text


def test_cutting_a_reply_leaves_no_half_of_a_secret():
    reply = "Your key is sk-" + "a1" * 20 + " " + "x" * (MAX_REPLY_CHARS - 20)
    assert "a1" not in reply_ending(reply)
    assert reply_ending("-----BEGIN PRIVATE KEY-----" + "a1\n" * 5000) == MASK
