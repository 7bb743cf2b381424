"""Conventions of online writing: mark-up in any language, and English short forms."""

import re
import unicodedata

ADDRESS, MENTION, HASHTAG = "address", "mention", "hashtag"
EMOTICON, RETWEET = "emoticon", "relay"  # Saved models hold these names.

_MARKUP = re.compile(
    rf"""
      (?P<{ADDRESS}> (?i:https?://|www\.)\S+ | [^\s@]+@[\w-]+\.[\w.-]+ )
    | (?P<{MENTION}> @\w\S* )
    | (?P<{HASHTAG}> \#\d*[^\W\d]\S* )
    | (?P<{EMOTICON}> >?[:;=]['-]{{0,2}}(?:[()\[\]]+|[DPpOoSs/\\|*]+) | \(+-?[:;=]
        | </?3+ | [xX]D+ | [-^>oOT][_.]+[\^<] | [-oOT]_+[-oOT] | \^\^ )
    | (?P<{RETWEET}> RT )
    """,
    re.VERBOSE,
)
_LETTER_MARKUP = ("RT", "xD", "XD")  # Other words can skip the pattern.
_FIRST_EMOJI = "\u2600"  # Earlier symbols are signs such as ° and ©.


def is_letters(token: str) -> bool:
    """Tell quickly that a token is all letters and is not mark-up."""
    return token.isalpha() and not token.startswith(_LETTER_MARKUP)


def markup_kind(token: str) -> str | None:
    """Name the kind of mark-up that a token is, or return None for a word."""
    if is_letters(token):
        return None
    if match := _MARKUP.fullmatch(token):
        return match.lastgroup
    if token >= _FIRST_EMOJI and unicodedata.category(token[0]) == "So":
        return EMOTICON
    return None


# Each standard word is followed by its short forms. A form that stands for several
# words is listed under the one that decides its place in the sentence.
_SHORT_FORMS = """
about abt bout; and n nd; are r; be b; because bc bcoz bcuz coz cos cuz; before b4;
birthday bday; boyfriend bf; brother bro bruh; come cmon; could coulda; from frm;
favorite fav fave; forever 4ever; girl gurl; girlfriend gf; give gimme; good gud;
going goin gonna gunna; got gotta; great gr8; have hav hafta hv; I ima imma;
is iz; just jus jst juss; know kno knw; later l8r; let lemme; like lyk; little lil;
love luv; message msg; my ma mah; never nvr; night nite nyt; nothing nuthin;
of outta; people ppl; picture pic; pictures pics pix; please pls plz plse;
probably prob prolly; really rly rlly; right rite; said sed; says sez; see c;
should shld shud shoulda; some sum1; someone some1; something sth smth sumthin;
somewhat kinda sorta; sorry sry; thanks thx thanx thnx tnx; that dat tht; the da tha;
them em dem; they dey; this dis; though tho; through thru; today 2day;
tomorrow 2moro 2morrow tmr tmrw tomoz; tonight 2nite 2night tonite; trying tryna;
until til till; very v; want wanna; was wuz; week wk; weekend wknd; what wat wht wut;
when wen; why y; with w w/ wit wiv; without w/o; would wld wud woulda; year yr;
years yrs; yes ya yea yeah yep yup; you u yu yall y'all; your ur yo;
oh ah aw aww eh ha haha hahaha hehe hmm lmao lmfao lol omg ooh rofl smh ugh wow wtf
yay
"""
SHORT_FORMS = {
    form: word
    for word, *forms in map(str.split, _SHORT_FORMS.split(";"))
    for form in forms
}
