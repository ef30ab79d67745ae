"""The Python client. It loads neither torch nor the server."""

from kgserve.client.asking import AskingCalls
from kgserve.client.browsing import BrowsingCalls
from kgserve.client.features import FeatureCalls
from kgserve.client.jobs import JobCalls
from kgserve.client.questions import QuestionCalls
from kgserve.client.store import StoreCalls
from kgserve.client.transfer import Alignment

__all__ = ["Alignment", "Client"]


class Client(StoreCalls, JobCalls, QuestionCalls, AskingCalls, BrowsingCalls, FeatureCalls):
    """The whole API of one server. Threads may share it, and other processes may inherit or unpickle it."""
