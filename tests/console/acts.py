"""What a person does on a page, in few words."""


def files(texts):
    """`texts` maps each file's name to its text or bytes."""
    return [
        {"name": name, "mimeType": "text/csv", "buffer": text.encode() if isinstance(text, str) else text}
        for name, text in texts.items()
    ]


def choose(page, label, name, text):
    page.get_by_label(label).set_input_files(files({name: text}))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def figure(page, caption):
    return page.locator(f"dt:text-is('{caption}') + dd")


def address_of(path):
    """The console's address of the graph at this path of the API."""
    return f"/#/graphs/{path.removeprefix('/kg/')}"


def saved(page, name):
    """The bytes that a download button gives."""
    with page.expect_download() as download:
        button(page, name).click()
    return download.value.path().read_bytes()
