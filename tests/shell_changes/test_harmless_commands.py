"""Only a command line that surely writes nothing is taken for one."""

import pytest

from agentlog_hooks.worktree.programs import changes_nothing

HARMLESS = r"""ls -la
sleep 4; echo tests pass
cd src && grep -rn '=>' . 2>/dev/null | sort -u | uniq -c | head -5
rg "a->b" 2>&1 | wc -l
git -C "my repo" --no-pager log --oneline -5; git status; git stash list
git add -A
sed -n '1,20p' a.py
find . -name '*.py' | xargs cat
bash -lc 'cat a'
for f in *.py; do wc -l "$f"; done
test -f a && cat a
gh pr checks 3 --watch"""
WRITING = r"""
pytest
ls > a
ls >> "$OUT"
ls >& a
(ls) > a
{ ls; } > a
ls; > a
echo \' > $a \'
echo "$(rm a)"
echo "`rm a`"
cat a | tee b
cat <(rm a)
bash -c 'ls > a'
sed -i s/a/b/ a
sed -n 1p -i a
sed -n '1w b' a
sort -uo a a
sort --output=a b
uniq a b
find . -delete
find . -exec rm {} +
ls | xargs rm
git diff --output=a
git commit -m status
git stash
git -C log rm a
scripts/test
gh pr checkout 3"""


@pytest.mark.parametrize("command", HARMLESS.split("\n"))
def test_a_command_that_only_reads_changes_nothing(command):
    assert changes_nothing(command)


@pytest.mark.parametrize("command", WRITING.split("\n"))
def test_any_other_command_may_change_files(command):
    assert not changes_nothing(command)
