"""User names that are also ordinary words, and so cannot be replaced everywhere."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Default accounts, placeholders and roles. They do not identify a person.
GENERIC_ACCOUNTS = _words(
    """
    admin administrator agent ai all alpine analyst analytics android ansible apache api app apps
    appuser arch assistant azureuser backend backup bar base bot build builder bun centos ci
    circleci claude client cloud code coder codespace codespaces codex company computer config
    container copilot core customer data database db debian deck default demo deno deploy deployer
    desktop dev devel developer development devops docker ec2-user engineer example fedora file
    files foo frontend gemini git github gitlab gitpod go guest home host index info java jenkins
    jovyan jupyter kali lab laptop library linux linuxbrew local localhost mac macbook mail main
    manager master me media model my myuser mysql name nginx nobody node nonroot office opc opencode
    operator oracle other owner path pc person personal pi postgres private prod production project
    projects public python rails redis repo research root ruby runner runneradmin rust sandbox
    server service session shared shell site someone source src staff staging student support sys
    sysadmin system team temp test tester testing testuser tmp tool tools travis ubuntu user user1
    user2 username users vagrant vscode web windows work worker workspace www www-data you
    """
)

# People's names and handles that English or source code also uses as words.
NAMES_THAT_ARE_WORDS = _words(
    """
    adam alpha amber angel apple april archer arrow aspen atlas atom august aurora autumn baker
    banks barb basil bear bell berry beta bill bird bishop black blaze blue bond booker boss brad
    brain brook brown buck buddy bush butler byte candy carol carpenter carry carter cash chance
    chase cherry chip chuck cipher clay cliff coffee cook cooper coral crystal daisy dale dash dawn
    dean delta destiny diamond doctor dolly dragon drake drew duke eagle earl east echo ember faith
    falcon farmer fern field finder fire fish fisher flash flint flora flow ford forest foster frank
    frost gale gamma gates gene ghost ginger glen gold grace grant gray green grey gulp hacker hale
    hall happy harmony harry hart hawk hazel heath heather hello hero hill holly honey hope human
    hunt hunter iris ivory jack jade jasmine jasper jean jewel josh judge julia july june junior
    justice king knight lake lambda lance lane leaf light lily link lion little long love luck lucky
    magic major maple march marina mark marshal marshall mason matrix matt maven melody mercy merry
    mike miles miller mint misty monkey moon moss nick night ninja noble norm north nova null ocean
    olive omega opal orange page panda park parker pascal patience patty pearl penny pepper peter
    phoenix pierce pilot ping piper pixel player polo poppy porter power price prince queen quest
    rain ranger raven read reed rice rich rick ridge river robin robot rock rocket rocky rose rowan
    rusty sage sally sandy scarlet scout shadow sharp short silver skip slate smith snow solo song
    spark spike spring star steel sterling stone storm strong summer sunny swift tailor tanner tiger
    trace trinity turner victor violet void wade walker wall ward warren water watt weaver wells
    west white wild will willow wind winter wise wizard wolf wood woods wren young zero
    """
)
