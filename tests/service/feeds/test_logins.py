"""A password leaves this machine unencrypted only if that is asked for. Nothing connects here."""

from pathlib import Path

import pytest

from eigenlens.errors import InputError
from eigenlens.service.feeds.link import Certificates
from eigenlens.service.feeds.running import Peer

PORTS = {"mqtt": 1883, "mqtts": 8883, "opc.tcp": 4840}
SIGNED = Certificates(Path("server.der"), Path("cert.pem"), Path("key.pem"))


@pytest.mark.parametrize(
    "peer",
    [
        Peer("mqtt://me@plant.example", "hunter2"),
        Peer("mqtt://me:hunter2@plant.example"),
        Peer("opc.tcp://me@plant.example", "hunter2"),
    ],
)
def test_a_plain_login_to_another_machine_is_refused(peer):
    with pytest.raises(InputError, match="--plain-login") as refusal:
        peer.address(PORTS)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "peer",
    [
        Peer("mqtts://me@plant.example", "hunter2"),
        Peer("opc.tcp://me@plant.example", "hunter2", SIGNED),
        Peer("mqtt://me@localhost", "hunter2"),
        Peer("mqtt://me@plant.example", "hunter2", plain_login=True),
    ],
)
def test_other_logins_keep_their_password(peer):
    assert peer.address(PORTS).password == "hunter2"
