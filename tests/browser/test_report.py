"""The HTML report in Chromium, used as a reader would."""

import shutil
import subprocess
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.wait import WebDriverWait

FIXTURES = Path(__file__).parents[2] / "fixtures"
RACE = FIXTURES / "pictures" / "missing_barrier.py"
HEADER = "from tvm.script import tirx as T\n"


def kernel(*body: str, name: str = "main", size: int = 8) -> str:
    buffer = f'T.Buffer(({size},), "int32")'
    lines = "".join(f"    {line}\n" for line in body)
    return f"@T.prim_func(s_tir=True)\ndef {name}(A: {buffer}, B: {buffer}):\n{lines}"


class Page:
    def __init__(self, browser: webdriver.Chrome, folder: Path) -> None:
        self.browser, self.folder = browser, folder

    def script(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(HEADER + text)
        return self.folder / name

    def open(self, *arguments: object) -> None:
        report = self.folder / "report.html"
        subprocess.run(["tirviz", *map(str, arguments), "-o", report], check=True)
        self.browser.get(report.as_uri())

    def one(self, selector: str) -> WebElement:
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector: str) -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def cursor(self, pane: str) -> str:
        (text,) = self.texts(f"#{pane} [aria-selected=true] .text")
        return text.strip()

    def press(self, *keys: str) -> None:
        ActionChains(self.browser).send_keys(*keys).perform()


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Chromium's sandbox refuses to run as root, which CI is. No host name resolves.
    for flag in "headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage":
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.add_argument("--window-size=1400,900")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, Service(shutil.which("chromedriver"))) as chrome:
        yield chrome


@pytest.fixture
def page(browser, tmp_path):
    """An exception, or a try to load another file, would be in the log."""
    yield Page(browser, tmp_path)
    assert browser.get_log("browser") == []


def test_it_opens_at_the_fault_in_source_and_ir(page):
    page.open(FIXTURES / "dumps" / "off_by_one.bad.json")
    for pane in "source", "ir":
        assert page.cursor(pane) == "B[i] = A[i + 1] - A[i]"
        assert page.texts(f"#{pane} .verdict.error") == ["A[i + 1]"]
        assert page.texts(f"#{pane} .verdict.proved") == ["B[i]", "A[i]"]
    assert "off_by_one.bad.py:7 reads A[i + 1] when i = 127" in page.one("#detail").text
    assert page.one("td.witness.outside").get_attribute("title").startswith("A[128]")


def test_a_line_leads_to_its_counterpart_in_the_source_and_the_pictures(page):
    page.open(RACE)
    assert page.texts("td.witness") == ["↯0", "↯63"]
    page.one("#source-7 .text").click()
    assert page.cursor("ir").startswith("S = T.alloc_buffer")
    for key in "2", "3":
        page.press(key)
        page.browser.find_element(
            By.XPATH, "//*[@data-line][contains(., 'B[tx] = S[63')]//*[local-name() = 'text']"
        ).click()
        assert page.cursor("ir") == "B[tx] = S[63 - tx]"
        page.one("#ir-6 .text").click()
        assert "S[tx] = A[tx]" in page.texts("#picture a:has(.frame)")[0]


def test_the_keyboard_moves_folds_and_finds(page):
    first = kernel("for i in range(8):", "    B[i] = A[i + 1]", name="first")
    second = kernel("for j in range(8):", "    B[j] = A[A[j]]", name="second")
    page.open(page.script("k.py", first + second))
    page.press("n")
    assert page.cursor("ir") == "B[j] = A[A[j]]"
    assert "unchecked-input" in page.one("#detail").text
    page.press(Keys.ESCAPE)
    assert not page.one("#detail").is_displayed()
    page.one("#ir").send_keys(Keys.LEFT, Keys.LEFT)
    assert page.cursor("ir") == "for j in range(8):! 1 line"
    page.press("/", "a[a", Keys.ESCAPE)
    assert page.cursor("ir") == "B[j] = A[A[j]]"
    assert page.one("#search").get_property("value") == "a[a"
    page.press("/", "B[", Keys.ENTER)
    assert page.texts("#hits") == ["3 of 4"]
    assert page.cursor("source") == "B[i] = A[i + 1]"
    assert page.texts("#function code") == ["first"]


def test_the_theme_follows_the_system_until_it_is_changed(page):
    dark = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)
    page.open(RACE)
    assert page.one("body").value_of_css_property("background-color") == "rgba(20, 23, 28, 1)"
    page.press("t")
    assert page.one("body").value_of_css_property("background-color") == "rgba(255, 255, 255, 1)"
    page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def test_passes_show_what_each_changed(page):
    for name, value in ("1_start", "A[i] * 2"), ("2_right", "A[i] + A[i]"), ("3_wrong", "A[i] * 3"):
        page.script(f"{name}.py", kernel("for i in range(8):", f"    B[i] = {value}"))
    page.open(page.folder)
    assert page.texts("#step b, #step .pill") == ["3_wrong.py", "≠ differs"]
    assert page.texts("#changes .row.differs .text") == ["      the results part here"]
    assert "after: B[i] = A[i] * 3" in page.one("#remarks").text
    page.one("#files-0").click()
    page.press("]")
    assert page.texts("#step b, #step .pill") == ["2_right.py", "= equal"]
    assert page.texts("#changes .changed .edit, #changes .was .edit") == ["+ A[i]", "* 2"]
    page.one("#changes .changed .text").click()
    assert page.cursor("ir") == "B[i] = A[i] + A[i]"


def test_names_stay_text(page):
    name = "</script><!--<img src=x onerror=alert(1)>é"
    body = [
        "for i in range(8):",
        f'    with T.sblock("{name}"):',
        f"        B[i] = A[i + 1]  # {name}",
    ]
    page.open(page.script("<b>&amp;.py", kernel(*body)))
    assert page.texts("#step b") == ["<b>&amp;.py"]
    assert name in page.one("#ir").text and name in page.one("#source").text
    page.press("2")
    assert name in page.texts("#picture")[0]
    assert page.texts("img, #step b b") == []


def test_columns_count_characters(page):
    page.open(page.script("k.py", kernel("for 行 in range(8):", "    B[行] = A[行 + 1]")))
    for pane in "source", "ir":
        assert page.texts(f"#{pane} .verdict") == ["B[行]", "A[行 + 1]"]


def test_long_code_has_rows_only_near_the_window(page):
    stores = [f"B[{k}] = A[{k}]" for k in range(3000)]
    page.open(page.script("k.py", kernel(*stores, size=3000)))
    page.one("#ir").send_keys(Keys.END)
    assert page.cursor("ir") == page.cursor("source") == stores[-1]
    assert len(page.texts(".row")) < 1000
    page.browser.execute_script("ir.scrollTop = ir.scrollHeight / 2")
    WebDriverWait(page.browser, 60, 0.05).until(lambda _: "B[1500]" in page.texts("#ir")[0])


def test_the_address_leads_back_to_the_line(page):
    page.open(RACE)
    page.one("#ir-4 .text").click()
    WebDriverWait(page.browser, 60, 0.05).until(lambda b: b.current_url.endswith("#0/0/5"))
    page.browser.refresh()
    assert page.cursor("ir").startswith("S = T.alloc_buffer")
