"""Makes newly given commands durable, and sets going what they ask for."""

from bot.gate.conversation import without_old_answers
from bot.gate.notices import distrust_pull
from bot.gate.office import Office
from bot.gate.train import order_for
from bot.judge.commands import Land, Recheck
from bot.read.comments import reacted_to
from bot.read.pull import Reading
from bot.read.recorded import CommandLog
from bot.read.session import Session


async def record_commands(office: Office, session: Session, reading: Reading, *, first_sight: bool) -> bool:
    """Returns whether the pull request must be read again."""
    repo, number = reading.repo, reading.pull.number
    before, commands = reading.log_before or CommandLog(), reading.log
    if first_sight and reading.log_before is None and commands.unanswered:
        commands = without_old_answers(commands, await reacted_to(session, repo, number), reading.comments)
    if commands == before:
        return False
    known = {answer.comment for answer in before.unanswered}
    new = [
        command
        for answer in commands.unanswered
        if answer.comment not in known
        for command in answer.accepted
    ]
    if pin := reading.claim and reading.claim.pin:
        # Before the log is saved: an order is obeyed once, however often it is given.
        await office.commit(
            *(order_for(office, repo.owner, pin.change, each) for each in new if isinstance(each, Land))
        )
    recheck = any(isinstance(command, Recheck) for command in new)
    if recheck:
        await distrust_pull(office, repo, number)
    await office.save_commands(repo.id, number, commands)
    return recheck or commands != reading.log
