"""Every link of the manual leads to a file and a heading, and every page is reached from the README."""

import re
import sys
import unittest
from pathlib import Path

ROOT = Path(sys.argv.pop()).resolve()
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def links_of(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), flags=re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


class Manual(unittest.TestCase):
    def test_each_link_leads_somewhere(self):
        for page in PAGES:
            for target, anchor in links_of(page):
                with self.subTest(page=page.name, target=target.name, anchor=anchor):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertEqual(anchors_of(target).count(anchor), 1)

    def test_the_readme_lists_each_page(self):
        listed = {target for target, _ in links_of(PAGES[0])}
        self.assertEqual([page for page in PAGES[1:] if page not in listed], [])


if __name__ == "__main__":
    unittest.main()
