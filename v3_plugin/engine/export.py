"""A whole render, on a client's behalf."""

import io
import logging

from v3_plugin.engine.conversation import Conversation, Fields
from v3_plugin.engine.viewing import Subject
from v3_plugin.render.job import render_files


def export(conversation: Conversation) -> Fields:
    """Reports each finished frame, which is also when it hears of an abort."""

    def report(done: int, total: int) -> None:
        conversation.ask("progress", {"frames": (done, total)})

    subject, notes = Subject.of(conversation.request), io.StringIO()
    logger, listener = logging.getLogger("v3_plugin"), logging.StreamHandler(notes)
    logger.addHandler(listener)
    try:
        render_files(subject.path, conversation.request.text("destination"), subject.settings, report)
    finally:
        logger.removeHandler(listener)
    return {"notes": notes.getvalue()}
