"""What the stemmer does not know about English."""

from __future__ import annotations

# Words that a question has whatever it is about.
FILLER = frozenset(
    """
    a about above after again ago all already also although am an and any anyone anything are aren
    around as at be because been before being between both but by can cannot could couldn d did
    didn do does doesn doing don done down during each else ever few for from further get gets
    getting got had hadn has hasn have haven having he her here hers herself him himself his how i
    if in instead into is isn it its itself just let likely ll m many me might more most much my
    myself no nor not now of off on once only or other our ours out over own please rather re really
    remember remind s same she should shouldn so some someone something still such t tell than that
    the their theirs them themselves then there these they thing things this those though through
    to too under until up us ve very was wasn we were weren what when where whether which while who
    whom whose why will with would wouldn you your
    """.split()  # noqa: SIM905
)

# Words that more often describe the conversation than occur in it.
VAGUE = frozenset(
    """
    agree agreed ask asked changed conversation decide decided decision discuss discussed
    discussing discussion happen happened happens kind make made making mention mentioned reason
    rid said say talk talked told touch touched tried try want wanted way work worked
    working
    """.split()  # noqa: SIM905
)

_IRREGULAR = """
    become/became begin/began/begun bite/bitten blow/blew/blown break/broke/broken bring/brought
    build/built buy/bought catch/caught child/children choose/chose/chosen come/came deal/dealt
    dig/dug draw/drew/drawn drink/drank drive/drove/driven eat/ate/eaten fall/fell/fallen feed/fed
    feel/felt fight/fought find/found fly/flew/flown forbid/forbade/forbidden
    forget/forgot/forgotten freeze/froze/frozen give/gave/given go/went/gone/goes grow/grew/grown
    hang/hung hear/heard hide/hid/hidden hold/held index/indices keep/kept know/knew/known lead/led
    learn/learnt leave/left lose/lost make/made man/men mean/meant meet/met mislead/misled
    override/overrode/overridden overwrite/overwrote/overwritten pay/paid person/people
    rebuild/rebuilt rerun/reran rewrite/rewrote/rewritten ride/rode/ridden rise/rose/risen run/ran
    say/said see/saw/seen seek/sought sell/sold send/sent shoot/shot show/shown shrink/shrank/shrunk
    sing/sang/sung sit/sat sleep/slept speak/spoke/spoken speed/sped spend/spent spin/spun
    stand/stood steal/stole/stolen stick/stuck sweep/swept swim/swam take/took/taken teach/taught
    tear/tore/torn think/thought throw/threw/thrown understand/understood undo/undid/undone
    wake/woke/woken wear/wore/worn win/won woman/women write/wrote/written
"""
_SHORTENED = """
    app/application arg/argument auth/authentication config/configuration db/database
    dep/dependency dir/directory doc/documentation env/environment lib/library param/parameter
    perf/performance regex/regexp repo/repository spec/specification
"""
# Each holds the forms of one word.
WORD_FORMS = [forms.split("/") for forms in (_IRREGULAR + _SHORTENED).split()]
