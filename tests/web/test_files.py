"""The pages about files, and which files they may open."""

from urllib.parse import urlencode

import pytest

from support.timed_log import TimedLog

PRIVATE = "zqprivate"


def file_address(repository, path, page="/file", **more):
    return f"{page}?{urlencode({'repository': repository, 'path': path, **more})}"


def write(log, at, path, line, number=1):
    diff = f"@@ -{number - 1},0 +{number} @@\n+{line}\n"
    op = "created" if number == 1 else "modified"
    log.reply(at).call(at, at, "Edit", file=path, op=op, lines_delta=1, lines_added=1, diff=diff)


def test_each_line_leads_to_its_own_prompt_even_within_one_millisecond(sandbox, serve):
    log = TimedLog(sandbox, "writer")
    write(log.prompt(0, "greet people"), 0, "a.py", "print('hello there')")
    write(log.prompt(0, "then take leave"), 0, "a.py", "print('goodbye now')", 2)
    (sandbox.repo / "a.py").write_text("print('hello there')\nprint('goodbye now')\nby_hand = 1\n")
    site = serve()
    listed = site.page("/files").find(data_row=True)[0].attributes["href"]
    lines = [site.page(listed).find(id=f"L{n}")[0].find("a")[0].attributes for n in (1, 2, 3)]
    opened = (site.page(site.ask(line["href"]).headers["Location"]) for line in lines[:2])
    prompts = [page.find(kind="focus")[0].find(kind="prose")[0].text for page in opened]
    assert prompts == ["greet people", "then take leave"] and "href" not in lines[2]
    assert prompts == [row["prompt"] for row in sandbox.rows("blame", "a.py")[:2]]
    history = site.page(f"{listed}&view=history").find(kind="request")
    assert [prompt.text for prompt in history] == prompts[::-1]


@pytest.fixture
def forbidden(sandbox):
    """Repositories and paths, which a log names too, of files that must stay closed."""
    stranger = sandbox.folder / "stranger"
    sandbox.git("init", "-q", stranger)
    outside, repo = stranger / "notes.txt", sandbox.repo
    for path in (outside, repo / ".env", repo / ".git" / "notes"):
        path.write_text(f"{PRIVATE}\n")
    (repo / "link").symlink_to(outside)
    (repo / "folder").symlink_to(stranger)
    (repo / "harmless").symlink_to(repo / ".env")
    inside = ("../stranger/notes.txt", outside, "link", "folder/notes.txt", ".env", "harmless")
    places = [(repo, path) for path in (*inside, ".git/notes", "a\0b", "")]
    places += [(stranger, "notes.txt"), (repo / "folder", "notes.txt"), ("/", str(outside)[1:])]
    for number, (root, path) in enumerate(places):
        write(TimedLog(sandbox, f"s{number}", root=str(root)).prompt(0), 1, str(path), "logged")
    return places


def test_no_address_and_no_log_opens_a_file_outside_a_known_repository(serve, forbidden):
    site = serve()
    for root, path in forbidden:
        for page in ("/file", "/panels/blame", "/panels/line", "/panels/history", "/file/prompt"):
            answer = site.ask(file_address(root, path, page, line=1, wait=1))
            assert PRIVATE not in answer.text and answer.status in (200, 404), (page, path)
        assert "These are its logged changes" in site.page(file_address(root, path)).text


def test_a_repository_is_known_once_it_is_initialised(sandbox, serve):
    write(TimedLog(sandbox, "writer").prompt(0, "greet people"), 1, "a.py", "hello = 1")
    (sandbox.repo / "a.py").write_text("hello = 1\nby_hand = 2\n")
    site, address = serve(sandbox.home), file_address(sandbox.repo, "a.py")
    before = site.page(address).text
    assert "greet people" in before and "agentlog init" in before and "by_hand" not in before
    sandbox.run("init", "--agent", "claude")
    assert "by_hand" in site.page(address).text


def test_a_deleted_file_offers_its_history(sandbox, serve):
    write(TimedLog(sandbox, "writer").prompt(0, "greet people"), 1, "a.py", "hello = 1")
    site = serve()
    (empty,) = site.page(file_address(sandbox.repo, "a.py")).find(kind="empty")
    assert "greet people" in site.page(empty.find("a")[0].attributes["href"]).text


def test_a_file_that_no_session_changed_is_opened_only_if_git_tracks_it(sandbox, serve):
    (sandbox.repo / "notes.txt").write_text(f"{PRIVATE}\n")
    site, address = serve(), file_address(sandbox.repo, "notes.txt")
    assert PRIVATE not in site.page(address).text
    sandbox.git("add", "notes.txt")
    assert PRIVATE in site.page(address).text
