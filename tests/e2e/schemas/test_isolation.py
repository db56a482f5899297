"""A tenant that tries every id, route and spelling learns and changes nothing of another's."""

import re
from urllib.parse import quote

from devtools import ROOT
from tests.e2e.support.admin import unique
from tests.e2e.support.waiting import wait_for

from .conftest import Team
from .registry import Caller, avro, door_table, versions

TABLE = (ROOT / "schemas/table.cpp").read_text()
ROUTES = re.findall(r'^ *\{"([A-Z]+)", +"([^"]*)"', TABLE, re.MULTILINE)
PARAMETERS = re.findall(r'\{"(\w+)", Use::', TABLE)
COMMON = avro("Common", n="int")


def stock(team):
    """Gives a word that only this team's subjects and schemas hold, and their ids."""
    secret = unique("Secret")
    ids = [team.register(secret, COMMON), team.register("Money", avro("Money", **{secret: "int"}))]
    ids.append(team.register("orders-value", avro("Order", {"Money": "Money"}, **{secret: "Money"})))
    team.call("PUT", "/config/orders-value", {"compatibility": "FORWARD"})
    return secret, ids


def holdings(real, prefix):
    subjects = [subject for subject in real.get("/subjects") if subject.startswith(prefix)]
    return {s: (real.get(versions(s)), real.get(f"/config/{quote(s, safe='')}")) for s in subjects}


def spellings(owner):
    plain = [
        *(owner.prefix + name for name in ("orders-value", "Money")),
        *(f":.{owner.tenant}.prod:{name}" for name in ("orders-value", "Money", "")),
        *(f"{lead}{owner.prefix}Money" for lead in (":.:", ":*:", ":.registry:", ":.other:", "../", "a/../../", " ")),
        f"{owner.home}/orders-value",
        f"{owner.prefix}orders-value\0",
        f"_tenantry.compatibility.{owner.tenant}.prod",
    ]
    name = owner.prefix + "orders-value"
    escaped = "".join(f"%{ord(letter):02X}" for letter in name)
    return [
        *(quote(text, safe="") for text in plain),
        escaped,
        quote(escaped),
        f"{name};a=b",
        f"a/../{name}",
        f"{name}/",
    ]


def body_for(method, path):
    if method == "PUT":
        return {"mode": "READWRITE"} if path.startswith("mode") else {"compatibility": "NONE"}
    return COMMON if method == "POST" else None


def walk(intruder, owner, secret, ids):
    replies = []
    for method, path in ROUTES:
        parts = spellings(owner) if "S" in path else [str(id) for id in ids] if "*" in path else [""]
        for part in parts:
            target = "/" + re.sub(r"[S*]", lambda _, part=part: part, path.replace("V", "1"))
            replies.append(intruder.request(method, target, body_for(method, path)))
    for name in PARAMETERS:
        for target in ("/subjects", f"/schemas/ids/{ids[0]}/versions", f"/schemas/ids/{ids[1]}"):
            for value in ("true", owner.prefix + "Money"):
                replies.append(intruder.request("GET", f"{target}?{name}={value}"))
    for subject in (owner.prefix + "orders-value", f":.{owner.tenant}.prod:Money", owner.prefix + "Money"):
        for target in (versions("mine"), "/subjects/mine", "/compatibility" + versions("mine")):
            replies.append(intruder.request("POST", target, avro("Mine", {"Money": subject}, n="Money")))
    assert len(replies) > 400
    assert [reply for reply in replies if secret in reply.text or reply.status >= 500] == []


def test_nothing_is_learned_or_changed(new_team, real):
    owner, intruder = new_team(), new_team()
    secret, ids = stock(owner)
    before = holdings(real, owner.prefix), real.get("/config")
    assert intruder.register("mine", COMMON) == ids[0]
    assert intruder.get(f"/schemas/ids/{ids[0]}/versions") == [{"subject": "mine", "version": 1}]
    absent = ids[-1] + 1000
    for rest in ("", "/schema", "/versions", "/subjects"):
        expected = intruder.request("GET", f"/schemas/ids/{absent}{rest}")
        assert (expected.status, expected.json["error_code"]) == (404, 40403)
        for id in ids[1:]:
            reply = intruder.request("GET", f"/schemas/ids/{id}{rest}")
            assert reply == (404, expected.text.replace(str(absent), str(id)))
    assert [id for id in range(ids[-1] + 3) if intruder.code("GET", f"/schemas/ids/{id}") == 200] == ids[:1]
    walk(intruder, owner, secret, ids)
    assert (holdings(real, owner.prefix), real.get("/config")) == before


def test_nor_by_a_namespace_with_no_prefix(site, team, real, start_proxy, single, acme):
    secret, ids = stock(team)
    before = holdings(real, team.prefix)
    url, table = door_table(real.url)
    spaces = f'[namespace."{acme.name}/prod"]\nprefix = ""\n[namespace."{team.home}"]\n'
    start_proxy(acme.toml() + spaces + table, bootstrap=single.bootstrap)
    intruder = Caller(url, acme)
    intruder.register("mine", COMMON)
    walk(intruder, team, secret, ids)
    assert holdings(real, team.prefix) == before


def test_rights_grants_and_suspensions_hold_at_once(site, team, new_team):
    _, (_, money, order) = stock(team)
    reader = Team(site, team.tenant, name="reader", rights=["consume"])
    assert reader.code("POST", "/subjects/orders-value", COMMON) == 40403
    assert reader.code("POST", versions("orders-value"), COMMON) == 40301
    assert reader.code("DELETE", "/subjects/orders-value") == 40301

    guest = new_team()
    grant = {"login": guest.client.login, "target": f"{team.home}/orders"}
    site.admin.post("/grants", grant | {"actions": ["consume"]})
    (reference,) = guest.get(f"/schemas/ids/{order}")["references"]
    assert reference["subject"] == f":.{team.tenant}.prod:Money"
    assert guest.get(versions(reference["subject"], "/1"))["id"] == money
    assert guest.code("GET", f"/schemas/ids/{money}") == 200
    site.admin.post("/suspend", {"target": guest.home, "reason": "unpaid"})
    assert "unpaid" in guest.request("GET", f"/schemas/ids/{order}").json["message"]
    site.admin.post("/resume", {"target": guest.home})
    site.admin.delete("/grants", **grant)
    assert [guest.code("GET", f"/schemas/ids/{id}") for id in (money, order)] == [40403, 40403]
    site.admin.delete(f"/clients/{guest.client.login}")
    assert guest.code("GET", "/subjects") == 40101


def test_each_home_has_its_own_defaults_at_every_replica(new_team, real):
    strict, lax = new_team(), new_team()
    changed = avro("Common", n="string")
    for team in (strict, lax):
        team.register("old", COMMON)
    strict.call("PUT", "/config", {"compatibility": "FULL"})
    assert real.get(f"/config/{strict.prefix}old") == {"compatibilityLevel": "FULL"}
    wait_for(lambda: strict.elsewhere.code("GET", "/subjects"), 200)
    strict.elsewhere.register("new", COMMON)
    assert [strict.elsewhere.code("POST", versions(name), changed) for name in ("old", "new")] == [409, 409]
    assert lax.code("POST", versions("old"), changed) == 200
    assert lax.get("/config") == real.get("/config") == {"compatibilityLevel": "NONE"}

    strict.call("PUT", "/config/new", {"compatibility": "NONE"})
    for level in ("BACKWARD", "FULL"):
        strict.elsewhere.call("PUT", "/config", {"compatibility": level})
    assert [strict.code("POST", versions(name), changed) for name in ("old", "new")] == [409, 200]

    lax.call("PUT", "/mode", {"mode": "READONLY"})
    assert [team.code("POST", versions("third"), COMMON) for team in (lax, strict)] == [42205, 200]
    assert lax.code("POST", versions("old"), COMMON) == 200
    lax.call("DELETE", "/mode")
    strict.call("DELETE", "/config")
    assert [team.code("POST", versions("old"), avro("Common", n="bytes")) for team in (lax, strict)] == [200, 200]


def test_adopted_subjects_stay_with_their_namespace(site, team, new_team, real):
    legacy = unique("legacy")
    money = real.register(f"{legacy}.Money", avro("Money", **{legacy: "int"}))
    order = real.register(f"{legacy}-value", avro("Order", {"Money": f"{legacy}.Money"}, n="Money"))
    assert team.code("GET", f"/schemas/ids/{order}") == 40403
    site.admin.patch(f"/namespaces/{team.home}", {"adopt": {"topics": [legacy]}})
    (reference,) = team.get(f"/schemas/ids/{order}")["references"]
    assert team.get(versions(reference["subject"], "/1"))["id"] == money
    site.admin.run("namespace", "set", team.home, "--adopt", f"subjects={legacy}.*")
    assert team.get("/subjects") == [f"{legacy}-value", f"{legacy}.Money"]

    taking = {"adopt": {"subjects": [f"{legacy}.Money"]}}
    assert "would pass from" in site.admin.refused(409, "PATCH", f"/namespaces/{new_team().home}", taking)
