"""From the text of `vcov` to a covariance."""

from betahat.covariance.classical import Classical
from betahat.covariance.cluster import Cluster
from betahat.covariance.conley import Conley
from betahat.covariance.contract import Covariance
from betahat.covariance.hac import HAC, DriscollKraay
from betahat.covariance.hc import HC
from betahat.covariance.leveraged import LeveragedCluster
from betahat.errors import Span, SpecError, suggest
from betahat.habits.covariances import SYNONYMS, covariance_advice, refuse_foreign_covariance
from betahat.language.nodes import Call
from betahat.language.parser import parse_expression
from betahat.language.vocabulary import Vocabulary

KINDS: tuple[type[Covariance], ...] = (Classical, HC, Cluster, LeveragedCluster, HAC, DriscollKraay, Conley)


def choose_covariance(text: str | Span, vocabulary: Vocabulary) -> Covariance:
    refuse_foreign_covariance(text)
    node = parse_expression(text)
    word = node.function if isinstance(node, Call) else node.text
    for kind in KINDS:
        for name in kind.names:
            if name.lower() == SYNONYMS.get(word.lower(), word).lower():
                return kind.parse(name, node.children if isinstance(node, Call) else (), vocabulary, node)
    if advice := covariance_advice(
        word, ", ".join(own.text for own in node.children), is_column=vocabulary.knows(word)
    ):
        raise SpecError(f"There is no covariance {word}.{advice}", node.span)
    near = suggest(word, [name for kind in KINDS for name in kind.names])
    choices = (
        "The choices are classical, HC0 to HC3, cluster(a), cluster(a, b), CR2(a), CR3(a), HAC, HAC(4), DK(4) and "
        "conley(lat, lon, 100)."
    )
    raise SpecError(f"There is no covariance {word}.{near} {choices}", node.span)
