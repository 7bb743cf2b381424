"""One spelling for each language: its ISO 639-3 code."""

import re
from functools import lru_cache
from typing import Any

# ISO 639-1, then the bibliographic codes of ISO 639-2.
_OTHER_CODES = """
aa:aar ab:abk ae:ave af:afr ak:aka am:amh an:arg ar:ara as:asm av:ava ay:aym az:aze
ba:bak be:bel bg:bul bi:bis bm:bam bn:ben bo:bod br:bre bs:bos ca:cat ce:che ch:cha
co:cos cr:cre cs:ces cu:chu cv:chv cy:cym da:dan de:deu dv:div dz:dzo ee:ewe el:ell
en:eng eo:epo es:spa et:est eu:eus fa:fas ff:ful fi:fin fj:fij fo:fao fr:fra fy:fry
ga:gle gd:gla gl:glg gn:grn gu:guj gv:glv ha:hau he:heb hi:hin ho:hmo hr:hrv ht:hat
hu:hun hy:hye hz:her ia:ina id:ind ie:ile ig:ibo ii:iii ik:ipk io:ido is:isl it:ita
iu:iku ja:jpn jv:jav ka:kat kg:kon ki:kik kj:kua kk:kaz kl:kal km:khm kn:kan ko:kor
kr:kau ks:kas ku:kur kv:kom kw:cor ky:kir la:lat lb:ltz lg:lug li:lim ln:lin lo:lao
lt:lit lu:lub lv:lav mg:mlg mh:mah mi:mri mk:mkd ml:mal mn:mon mr:mar ms:msa mt:mlt
my:mya na:nau nb:nob nd:nde ne:nep ng:ndo nl:nld nn:nno no:nor nr:nbl nv:nav ny:nya
oc:oci oj:oji om:orm or:ori os:oss pa:pan pi:pli pl:pol ps:pus pt:por qu:que rm:roh
rn:run ro:ron ru:rus rw:kin sa:san sc:srd sd:snd se:sme sg:sag sh:hbs si:sin sk:slk
sl:slv sm:smo sn:sna so:som sq:sqi sr:srp ss:ssw st:sot su:sun sv:swe sw:swa ta:tam
te:tel tg:tgk th:tha ti:tir tk:tuk tl:tgl tn:tsn to:ton tr:tur ts:tso tt:tat tw:twi
ty:tah ug:uig uk:ukr ur:urd uz:uzb ve:ven vi:vie vo:vol wa:wln wo:wol xh:xho yi:yid
yo:yor za:zha zh:zho zu:zul
alb:sqi arm:hye baq:eus bur:mya chi:zho cze:ces dut:nld fre:fra geo:kat ger:deu gre:ell
ice:isl mac:mkd mao:mri may:msa per:fas rum:ron slo:slk tib:bod wel:cym
"""
_TO_ISO_639_3 = dict(pair.split(":") for pair in _OTHER_CODES.split())
_CODE = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*")


def language_code(code: str) -> str:
    """Return the ISO 639-3 form of a two- or three-letter language code.

    Letter case is ignored, and so is a region or script after the code. A code of
    three letters is not checked against the standard, so private codes are accepted.

    Parameters
    ----------
    code : str
        An ISO 639 code or a language tag, such as "wo" or "pt-BR".

    Returns
    -------
    str
        The three-letter code, in lower case.

    Examples
    --------
    >>> [language_code(code) for code in ("wo", "WOL", "pt-BR", "ger")]
    ['wol', 'wol', 'por', 'deu']
    """
    match = _CODE.fullmatch(code.strip().lower()) if isinstance(code, str) else None
    found = _TO_ISO_639_3.get(match[1], match[1]) if match else ""
    if len(found) != 3:
        raise ValueError(
            f"{code!r} is not an ISO 639 language code. Give two or three letters, "
            "such as 'wo' or 'wol' for Wolof."
        )
    return found


@lru_cache(1024, typed=True)
def language_name(language: Any) -> Any:
    """Return a language's ISO 639-3 code, or the value itself if it is not a code."""
    try:
        return language_code(language)
    except ValueError:
        return language
