import pytest


@pytest.fixture
def opened(browser):
    """Opens a page. The test fails if that logs an error, or asks for anything."""
    context, troubles = browser.new_context(viewport={"width": 1280, "height": 800}), []

    def open_page(file, view=""):
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error.stack))
        page.on("request", lambda request: request.url.startswith(file.as_uri()) or troubles.append(request.url))
        page.goto(file.as_uri() + view)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    context.close()
    assert not troubles
