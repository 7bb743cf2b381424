"""
What shifts between domains, and what it costs
==============================================

A tagger is trained on four genres of web text and tested on the fifth, and on tweets.
It copes with the genres, but not with the tweets, where a quarter of the words are new.
Importance weighting changes next to nothing, because no weight can teach a word that
the training data lacks.
"""

# %%
# Put the English Web Treebank's five genres and Tweebank's tweets on one map. Each
# point is a stretch of text, placed by how often it uses the commonest words.

import matplotlib.pyplot as plt

from skfort import CRFTagger, SideData
from skfort.adaptation import ImportanceWeightedAdapter, shift_report
from skfort.benchmark import benchmark
from skfort.datasets import fetch_ewt, fetch_tweebank
from skfort.model_selection import LeaveOneDomainOut
from skfort.plot import plot_score_by_unseen_rate, plot_variety_space
from skfort.taggers import MostFrequentTagger

web, web_tags = fetch_ewt("train")
tweets, tweet_tags = fetch_tweebank("test")

plot_variety_space(web + tweets).set_title("The variety space")

# %%
# Ask what differs. With the tweets' tags, the report also finds the words that the
# two treebanks tag differently.

print(shift_report(web, web_tags, target=SideData(tweets, tweet_tags)))

# %%
# Hold out each genre in turn, and then train on all five and test on the tweets. The
# adapter is given the words of each test set, and never its tags. Its line lies on top
# of the plain CRF's.

splits = [
    *LeaveOneDomainOut().split(web),
    *LeaveOneDomainOut("tweets").split(web + tweets),
]
table = benchmark(
    {"CRF": CRFTagger(), "CRF, weighted": ImportanceWeightedAdapter(CRFTagger())},
    web + tweets,
    web_tags + tweet_tags,
    cv=splits,
    baselines={"most frequent tag": MostFrequentTagger()},
)
plot_score_by_unseen_rate(table)
plt.show()
