"""What the manager hands to its pool of workers."""

from typing import NamedTuple

from kafl_fuzzer_horus.campaign.channel import Channel
from kafl_fuzzer_horus.campaign.corpus import Corpus
from kafl_fuzzer_horus.campaign.messages import Shared
from kafl_fuzzer_horus.campaign.settings import Settings


class CampaignState(NamedTuple):
    settings: Settings
    corpus: Corpus
    shared: Channel[Shared]  # the records that change the corpus
