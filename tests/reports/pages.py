"""Reading a page as a person does."""

import pytest

ROWS = ".rows .preview tbody tr"
# Playwright cannot make Firefox print, turn dark or turn scripts off.
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


def texts(page, selector):
    found = page.locator(selector).filter(visible=True).all_inner_texts()
    return [" ".join(text.split()) for text in found]
