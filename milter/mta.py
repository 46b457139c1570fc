"""The settings with which an MTA uses the daemon, and delivers mail if it is stopped or hung."""

from .endpoint import Endpoint

POSTFIX_QUEUE = "/var/spool/postfix"
POSTFIX_OPTIONS = (
    "default_action=accept, connect_timeout=5s, command_timeout=10s, content_timeout=30s"
)


def postfix_entry(endpoint: Endpoint, queue_directory: str = POSTFIX_QUEUE) -> str:
    """One item of `smtpd_milters`. Its options hold for this milter alone."""
    return f"{{ {endpoint.for_postfix(queue_directory)}, {POSTFIX_OPTIONS} }}"


def postfix_lines(endpoint: Endpoint, queue_directory: str = POSTFIX_QUEUE) -> list[str]:
    return [
        f"smtpd_milters = {postfix_entry(endpoint, queue_directory)}",
        "non_smtpd_milters = $smtpd_milters",
    ]


def sendmail_line(endpoint: Endpoint) -> str:
    """With no F= flag, Sendmail carries on without a filter that fails."""
    return f"INPUT_MAIL_FILTER(`spamctl', `S={endpoint}, T=C:5s;S:10s;R:30s;E:1m')dnl"
