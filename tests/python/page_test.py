"""The HTML pages in Firefox."""

import os
import sys
from pathlib import Path

import scalescope
from rig import FolderTest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By

PROGRAMS = Path(sys.base_prefix) / "bin"
HOSTILE = "</li></script><script>document.title='ran'</script><img src=x onerror=alert(1)>"


class PageTest(FolderTest):
    @classmethod
    def setUpClass(cls):
        options = webdriver.FirefoxOptions()
        options.binary_location = str(PROGRAMS / "FirefoxApp" / "firefox")
        options.add_argument("--headless")
        options.set_preference("network.manage-offline-status", False)
        env = {
            **os.environ,
            "LD_LIBRARY_PATH": str(PROGRAMS.parent / "lib"),
            "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1",
        }
        cls.browser = webdriver.Firefox(
            options, webdriver.FirefoxService(str(PROGRAMS / "geckodriver"), env=env)
        )
        cls.addClassCleanup(cls.browser.quit)

    def show(self, page, width=1200):
        path = self.folder / "page.html"
        path.write_text(page, encoding="utf-8")
        self.browser.set_window_size(width, 2400)
        self.browser.get(path.as_uri())

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def ruler(self):
        return [tick.text for tick in self.all(".ribbon")[0].find_elements(By.CSS_SELECTOR, ".ruler li")]

    def press(self, name):
        self.browser.find_element(By.XPATH, f"//button[.='{name}']").click()

    def test_a_ribbon_zooms_pans_and_goes_back(self):
        self.show(scalescope.explain(self.write_job("job")).html())
        svg = self.all(".ribbon svg")[0]
        self.assertEqual(self.ruler()[::4], ["0", "8.00 ms"])
        self.press("Zoom in")
        self.assertEqual(self.ruler()[::4], ["2.00 ms", "6.00 ms"])
        ActionChains(self.browser).drag_and_drop_by_offset(svg, -svg.size["width"] // 4, 0).perform()
        self.assertAlmostEqual(float(self.ruler()[0].split()[0]), 3, delta=0.02)
        self.press("Whole step")
        wheel = (
            ActionChains(self.browser)
            .key_down(Keys.CONTROL)
            .scroll_from_origin(ScrollOrigin.from_element(svg), 0, -120)
        )
        wheel.key_up(Keys.CONTROL).perform()
        self.assertNotEqual(self.ruler()[0], "0")
        self.press("Zoom out")
        self.assertEqual(self.ruler()[::4], ["0", "8.00 ms"])

    def test_pointing_at_a_kernel_shows_its_name_as_text(self):
        self.show(scalescope.explain(self.write_job("job", kernel=HOSTILE)).html())
        svg = self.all(".ribbon svg")[0]
        ActionChains(self.browser).move_to_element_with_offset(svg, -svg.size["width"] // 4, -39).perform()
        self.assertEqual(self.all("output")[0].get_property("textContent"), f"computing, 4.00 ms: {HOSTILE}")
        self.assertEqual((self.browser.title, self.all("img"), len(self.all("script"))), ("job", [], 1))

    def test_the_slowest_step_and_the_late_rank_stand_out(self):
        self.show(scalescope.explain(self.write_job("job")).html())
        text = self.all("main")[0].text
        self.assertIn("The slowest step\nStep 5, which takes 14.0 ms", text)
        self.assertEqual([name.text for name in self.all(".map .strong")], ["GPU 0 of rank 2"])
        late = self.all(".map rect:not(.late0)")
        self.assertEqual((len(late), len({cell.location["y"] for cell in late})), (8, 1))
        fills = [
            cell.value_of_css_property("fill") for cell in (self.all(".map .late0")[0], late[0], late[5])
        ]
        self.assertEqual(len(set(fills)), 3)

    def test_before_and_after_share_one_scale(self):
        self.show(scalescope.compare(self.write_job("before"), self.write_job("after", late_us=0)).html())
        rows = self.all(".ribbon g")
        self.assertEqual([label.text[:2] for label in self.all(".rows li")], ["A:"] * 4 + ["B:"] * 4)
        widths = [self.browser.execute_script("return arguments[0].getBBox().width", row) for row in rows]
        self.assertAlmostEqual(widths[4] / widths[0], 5 / 8, delta=0.01)

    def test_no_page_is_wider_than_a_narrow_window(self):
        job = self.write_job("job", kernel="k" * 400)
        plan = scalescope.plan("gpt2", hardware="a100-sxm-x8", devices=[1, 8])
        for result in (scalescope.explain(job), scalescope.compare(job, job), plan):
            self.show(result.html(), width=500)
            overflow = "return document.documentElement.scrollWidth - document.documentElement.clientWidth"
            self.assertEqual(self.browser.execute_script(overflow), 0)

    def test_a_notebooks_frame_zooms_too(self):
        self.show(scalescope.explain(self.write_job("job"))._repr_html_())
        self.browser.switch_to.frame(0)
        self.press("Zoom in")
        self.assertEqual(self.ruler()[0], "2.00 ms")
