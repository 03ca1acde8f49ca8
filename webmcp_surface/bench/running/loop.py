"""The agent loop, the same for both lanes and for a model or a script.

Calls run in order and every one is answered. Those that follow a navigation in the same turn are
skipped, since they were chosen for a page that is gone.
"""

from collections.abc import Callable

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.files import parse_json
from webmcp_surface.bench.running.conversation import (
    Agent,
    Call,
    Conversation,
    Observation,
    RunFailed,
    Turn,
)
from webmcp_surface.bench.running.lanes import Lane, definition, object_schema
from webmcp_surface.bench.running.tasks import COMPLETE
from webmcp_surface.bench.running.usage import Spend

INSTRUCTIONS = (
    "Do the user's task on the open web page with the tools, in as few calls as you can. "
    f"Call {COMPLETE} once you have seen that it is done."
)
_COMPLETE = definition(
    COMPLETE, "Finish, and report the outcome.", object_schema({"summary": {"type": "string"}})
)


def converse(
    conversation: Conversation,
    agent: Agent,
    lane: Lane,
    *,
    max_turns: int,
    spend: Spend,
    on_turn: Callable[[int], None],
) -> None:
    """Take turns until the agent says that it is done. Anything else raises `RunFailed`."""
    for number in range(1, max_turns + 1):
        on_turn(number)
        definitions = [*lane.definitions(), _COMPLETE]
        request_tokens = conversation.request_tokens(definitions)
        spend.allow(request_tokens.total())
        turn = Turn(agent.answer(conversation, definitions), request_tokens)
        conversation.turns.append(turn)
        spend.add(turn)
        if _take(turn, lane, [entry["function"]["name"] for entry in definitions]):
            return
    raise RunFailed(f"No {COMPLETE} within {max_turns} turns.")


def _take(turn: Turn, lane: Lane, offered: list[str]) -> bool:
    """Answer each call of a turn. True if one of them completed the task."""
    if not turn.answer.calls:
        turn.results.append(Observation(f"Go on with the tools, or call {COMPLETE}.", True))
    start = _place(lane)
    completed = False
    for call in turn.answer.calls:
        if completed:
            result = Observation("Skipped: the task was already complete.", True)
        elif turn.results and _place(lane) != start:
            result = Observation("Skipped: an earlier call changed the page. Call again.", True)
        else:
            result = _run(call, lane, offered)
            completed = call.name == COMPLETE and not result.is_error
        turn.results.append(result)
    return completed


def _place(lane: Lane) -> tuple[str, str]:
    # A new query string alone, as when a filter is applied in place, is the same page.
    return lane.host.document(), lane.host.page.url.partition("?")[0].partition("#")[0]


def _run(call: Call, lane: Lane, offered: list[str]) -> Observation:
    if call.name not in offered:
        return Observation(f"No tool {call.name:.70}. Use: {', '.join(offered)}", True)
    try:
        arguments = parse_json(call.arguments.strip() or "{}", "The input")
    except SetupError as error:
        return Observation(f"Nothing ran. {error}", True)
    if not isinstance(arguments, dict):
        return Observation("Nothing ran. The input must be a JSON object.", True)
    return Observation("") if call.name == COMPLETE else lane.act(call.name, arguments)
