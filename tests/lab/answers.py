"""DNS answers in the form in which tests write what they expect."""

import dns.rcode


def answer_in(response):
    """The set of records as text, or the name of the response code if it is an error."""
    if response.rcode() != dns.rcode.NOERROR:
        return dns.rcode.to_text(response.rcode())
    return {record.to_text() for rrset in response.answer for record in rrset}


def wait_for_answer(wait_until, ask, name, answer):
    """Wait until `ask()` returns `answer`. A failure shows the last answer."""
    seen = None

    def matches():
        nonlocal seen
        seen = ask()
        return seen == answer

    try:
        wait_until(matches, f"{name} to be {answer}")
    except AssertionError as error:
        raise AssertionError(f"{error}; it is {seen}") from None
