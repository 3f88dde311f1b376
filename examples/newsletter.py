"""An email sent in waves, so that each wave gains from the clicks of those before it.

    python newsletter.py RECIPIENTS OUTBOX [SECONDS_BETWEEN_WAVES]

RECIPIENTS holds one address a line. Each message is written to the folder OUTBOX, for your mailer to send.
"""

import sys
import time
from email.message import EmailMessage
from html import escape
from pathlib import Path

from ennui.cli.connect import connect
from ennui.client import Client
from ennui.contract.public import Answer, Ask

FIRST_WAVE = 10


def compose(client: Client, recipient: str, answer: Answer) -> EmailMessage:
    paragraphs = []
    for item in answer.items:
        title = escape(item.data["title"])
        if item.impression is None:  # A degraded answer has no token, so link to the story itself.
            paragraphs.append(f'<p><a href="{escape(item.data["url"])}">{title}</a></p>')
        else:
            pixel = f'<img src="{client.view_url(item.impression)}" width="1" height="1" alt="">'
            paragraphs.append(f'<p><a href="{client.click_url(item.impression)}">{title}</a>{pixel}</p>')
    message = EmailMessage()
    message["To"], message["Subject"] = recipient, "This week"
    message.set_content("\n".join(paragraphs), subtype="html")
    return message


def send_in_waves(recipients: list[str], outbox: Path, pause_seconds: float) -> None:
    outbox.mkdir(exist_ok=True)
    with connect() as client:
        client.put_slot("newsletter", {"confirm_views": True, "wait": 7 * 86_400})
        sent, size = 0, FIRST_WAVE
        while wave := recipients[sent : sent + size]:
            answers = client.recommend_many(Ask(slot="newsletter", viewer=address, count=3) for address in wave)
            for number, (address, answer) in enumerate(zip(wave, answers, strict=True), sent):
                (outbox / f"{number}.eml").write_bytes(bytes(compose(client, address, answer)))
            sent, size = sent + len(wave), 2 * size
            print(f"{sent} of {len(recipients)} written", flush=True)
            if sent < len(recipients):
                time.sleep(pause_seconds)


if __name__ == "__main__":
    send_in_waves(Path(sys.argv[1]).read_text().split(), Path(sys.argv[2]), float((sys.argv[3:] or [1800])[0]))
