from support.pages import PAGES, ROOT, anchors, each_page, relative_links


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in relative_links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    listed = {file for file, _ in relative_links(index)}
    assert set(PAGES) - listed == {index, ROOT / "README.md"}
