"""What a user does on the page."""

HEADLINE = "#verdict .headline"
HOSTILE = '</script><img src=x onerror="throw 1">{{script}}<!--'


def choose(page, file):
    page.get_by_label("Drop or choose").set_input_files(file)


def drop(page, *paths):
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 100, "y": 100, "data": data})
    browser.detach()


def enter(page, label, text, key="Enter"):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press(key)


def pixels(page):
    return page.locator("#map").evaluate("canvas => canvas.toDataURL()")
