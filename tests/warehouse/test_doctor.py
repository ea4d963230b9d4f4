from agentlog_query.warehouse import Warehouse
from support.transcripts import Transcript
from warehouse.labels import add_model_labels

PAID_LABEL = ("session", "claude:x", "some-model", 1, "goal", "fix a bug", 5)


def test_doctor_prints_nothing_private(sandbox):
    sandbox.run("init")
    session = Transcript(sandbox).prompt("zqprivate")
    sandbox.run("sync")
    printed = sandbox.run("doctor").stdout
    assert "integrity checks pass" in printed
    assert not any(text in printed for text in ("zqprivate", session.short, str(sandbox.folder)))


def test_an_unreadable_warehouse_is_set_aside_and_rebuilt(sandbox):
    Transcript(sandbox).prompt("remember me")
    sandbox.run("sync")
    (sandbox.agentlog_home / "warehouse.db").write_bytes(b"not a database" * 1000)
    assert "--rebuild" in sandbox.run("doctor", code=1).stderr
    done = sandbox.run("search", "remember")
    assert "remember me" in done.stdout and "damaged" in done.stderr
    (aside,) = sandbox.agentlog_home.glob("warehouse-set-aside-*.db")
    assert aside.read_bytes() == b"not a database" * 1000


def test_doctor_finds_a_damaged_text_index_and_a_rebuild_keeps_model_labels(sandbox):
    Transcript(sandbox).prompt("remember me")
    sandbox.run("sync")
    add_model_labels(PAID_LABEL)
    columns = "record_type, record_id, labeller, version, name, value, labelled_at"
    with Warehouse() as warehouse:
        warehouse.db.execute("UPDATE part SET text = 'other words'")
    assert "--rebuild" in sandbox.run("doctor", code=1).stderr
    assert "1 model label" in sandbox.run("doctor", "--rebuild").stderr
    assert sandbox.sql(f"SELECT {columns} FROM label WHERE labeller != 'rules'") == [PAID_LABEL]
    assert "remember me" in sandbox.run("search", "remember").stdout


def test_compact_changes_no_answer(sandbox):
    Transcript(sandbox).prompt("remember me")
    sandbox.run("sync")
    before = sandbox.rows("search", "remember")
    assert "Compacted" in sandbox.run("compact").stdout
    assert sandbox.rows("search", "remember") == before != []
