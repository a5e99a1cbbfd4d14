from collections import defaultdict
from html.parser import HTMLParser


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.select, self.textarea = defaultdict(list), None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name")
        if (
            tag == "input"
            and name
            and (given.get("type") not in ("checkbox", "radio") or "checked" in given)
        ):
            self.values[name].append(given.get("value", "on" if "checked" in given else ""))
        elif tag == "textarea":
            self.textarea = name
            self.values[name].append("")
        elif tag == "select":
            self.select, self.is_first = name, True
            self.values[name].append("")
        elif tag == "option" and self.select and (self.is_first or "selected" in given):
            self.values[self.select][-1], self.is_first = given["value"], False

    def handle_data(self, data):
        if self.textarea:
            self.values[self.textarea][-1] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.textarea = None
        self.select = None if tag == "select" else self.select


def fields_of(page):
    """What a browser would post from the page as it stands."""
    parser = _Fields()
    parser.feed(page.text)
    return dict(parser.values)
