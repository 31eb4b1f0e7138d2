"""No secret reaches a run, and what only looks like one is kept. Every value is made up."""

import json
import os
import shlex

import pytest

HEX = "0123456789abcdef0123456789abcdef9f3a7c1e"
RANDOM = "x7Kq2mZp9Lw4Rt8Vb3Nc6YhA"

# Command lines in which each word with LEAK in it is a secret.
NAMED = r"""
app --password=LEAKa
app --password LEAKa
app --password -LEAKdash7
app --password 'two LEAKa words'
app '--password=a&LEAKa;LEAKb c'
app --pass LEAK8
app --passphrase LEAKa
app --db-pass LEAKa
app --api-key LEAKa
app --apiKey=LEAKa
app --token LEAKa
app --client-secret LEAKa
app --access_token=LEAKa
app --secret-key LEAKa
java -Djavax.net.ssl.keyStorePassword=LEAKa
java -Dspring.datasource.password=LEAKa
cc '-DAPI_KEY="LEAKa"' -DPASS=LEAKb
keytool -storepass LEAKa
env PGPASSWORD=LEAKa MYSQL_PWD=LEAKb REDISCLI_AUTH=LEAKc
env AWS_SECRET_ACCESS_KEY=LEAKa/LEAKb+LEAKc
env SECRET_KEY_BASE=LEAKa OPENAI_KEY=LEAKb GITHUB_PAT=LEAKc
docker run -e DB_PASSWORD=LEAKa --env=HF_TOKEN=LEAKb
helm install --set db.password=LEAKa
kubectl create --from-literal=password=LEAKa
sh -c 'export TOKEN="LEAKa LEAKb"; app'
curl -H 'Authorization: Bearer LEAKa'
curl -H 'Authorization: Token LEAKheader2'
curl -H 'Authorization: Basic LEAKa=='
curl -H 'Authorization: AWS4-HMAC-SHA256 Credential=LEAKa, Signature=LEAKb'
curl -H 'Proxy-Authorization: LEAKa'
curl -H 'X-Api-Key: LEAKa'
curl -H 'PRIVATE-TOKEN: LEAKa'
curl -H 'Ocp-Apim-Subscription-Key: LEAKa'
curl -H 'Cookie: theme=LEAKa; id=LEAKb'
curl -u bob:LEAKa
curl --user=bob:LEAKlogin3
curl --proxy-user bob:LEAKa
curl -d 'user=bob&password=LEAKa&x=1'
curl 'https://example.org/a?n=1&access_token=LEAKa'
curl 'https://example.org/blob?sv=2022&sig=LEAK1234%2Babcd'
curl 'https://example.org/o?X-Amz-Signature=LEAK12345678'
git clone https://LEAKa@example.org/a.git
git clone https://oauth2:LEAKa@example.org/a.git
app 'postgres://u:LEAKurl4&x@db/x'
app 'mongodb+srv://u:LEAKa/LEAKb@db/x'
app 'amqp://u:LEAKa@LEAKb@db:5672/x'
app redis://:LEAKa@db:6379
app 'u:LEAKdsn5@tcp(db:3306)/x'
app 'jdbc:mysql://db/x?user=u&password=LEAKa'
app 'Server=db;User Id=sa;Pwd=LEAKa;'
app 'AccountName=a;AccountKey=LEAKa==;Suffix=b'
app 'host=db password=LEAKa dbname=x'
app "{'password': 'LEAKdict6'}"
app '{"auth": {"user": "u", "word": "LEAKa"}}'
app '{"client_secret" : "LEAKa \" LEAKb"}'
app '{:password => "LEAKa"}'
app '<password>LEAKa</password>'
app 'password: LEAKa'
mysql -u root -pLEAKa
sshpass -p LEAKa ssh host
snmpwalk -v2c -c LEAKa host
redis-cli -a LEAKa
docker login -u bob -p LEAKa
sqlcmd -S db -P LEAKa
ldapsearch -w LEAKa
7z x -pLEAKa a.7z
openssl rsa -passin pass:LEAKa
aws configure set aws_secret_access_key LEAKa
npm config set //example.org/:_authToken LEAKa1
psql -c "ALTER USER u PASSWORD 'LEAKa'"
mysql -e "CREATE USER u IDENTIFIED BY 'LEAKa'"
app 'AUTH LEAKa1'
/usr/bin/htpasswd -bc users bob LEAKa
htpasswd -nb bob 'LEAKa LEAKb'
sh -c 'mkpasswd -m sha-512 "LEAKa LEAKb" > hash; wpa_passphrase home LEAKc'
sh -c 'openssl passwd -6 LEAKa; wandb login LEAKb && vault operator unseal LEAKc'
sh -c 'smbclient //host/share LEAKa -U bob; isql -v db bob LEAKb; sqlplus scott/LEAKc'
sh -c 'echo LEAKa | sudo -S true; echo "bob:LEAKb"|chpasswd'
sh -c 'printf %s LEAKa | docker login -u bob --password-stdin'
mysqladmin -u root password LEAKa
redis-cli -h db auth bob LEAKa
rabbitmqctl add_user bob LEAKa
mc alias set store https://example.org LEAKa LEAKb
ssh-keygen -t ed25519 -N LEAKa
mysqlcheck -pLEAKa; ldapwhoami -w LEAKb; snmpget -A LEAKc -X LEAKd
curl -su bob:LEAKa --cert client.p12:LEAKb
env DBPW=LEAKa ADMINPASS=LEAKb rootpw=LEAKword1 'MNEMONIC=LEAKc LEAKd'
ffmpeg rtmp://example.org/live/LEAKa
python -c 'os.environ["API_KEY"] = "LEAKa"'
unlisted -u bob -p LEAKword
unlisted -p LEAKword1 -pLEAKword2 -a bob:LEAKword3 /p:LEAKword4
unlisted -Ubob%LEAKword1 --pin LEAKword2 -hmac LEAKword3
unlisted --encrypt LEAKword1 LEAKword2
unlisted input LEAKword1!
bmc-device -h host -u bob --cold-reset -k LEAKword
fence_alom -a host -l bob -p LEAKword
unlisted -p LEAKword -u bob
doveadm pw -s SHA512-CRYPT -p LEAKword
sendEmail -xu bob -xp LEAKword
unlisted -t LEAKword42 -w BlueLEAKword7
pdftotext -upw LEAKword a.pdf
kadmin -x bindpwd=LEAKword
convert -authenticate LEAKword a.pdf a.png
etcdctl --username bob:LEAKword ls
lftp -u bob,LEAKword host
http -a bob:LEAKword example.org
rsync '--rsh=sshpass -p LEAKword ssh' host:a .
sh -c 'printf LEAKword | gcloud secrets create a --data-file=-'
unlisted -0 q7LEAKx2Zp9w k2LEAK8x1v5c7q3z9w4r6t0m
python -c 'ftp.login("bob", "LEAKword1")'
sh -c 'sudo -S true <<< LEAKword1'
app '-----BEGIN RSA PRIVATE KEY----- LEAKa -----END RSA PRIVATE KEY-----'
""".strip().splitlines()

# In halves, so that scanners of source code do not take them for real ones.
PREFIXES = "gh p_|github _pat_|gl pat-|xo xb-|AK IA|sk _live_|sk- ant-|sk- proj-|s k-|h f_|np m_"
PREFIXES += "|py pi-|AI za|ya 29.|ey J|S G.|hv s.|nv api-|dckr _pat_|wh sec_"
TOKENS = [prefix.replace(" ", "") + "LEAK0123456789abcdef" for prefix in PREFIXES.split("|")]

HARMLESS_COMMANDS = rf"""
g++ -O2 -DMAX_TOKENS=512 -DKEY_BITS=64 -I/usr/include/x86_64-linux-gnu -fpass-plugin=a.so big.cpp
sort --key 2 --key=2,2n --tokenizer bert-base-uncased hf_train_model.py
app --pass 2 --passes 3 --bypass cache --token-width 64 --max-token 128000 --eos-token 128001
app --password-file secret.txt --key server.key --sort-key timestamp --no-password input
psql --password -h db --auth basic --secret /run/secrets/db
app GPU-8f6d1c2e-3b4a-4c5d-9e8f-0a1b2c3d4e5f,1
git show {HEX}
app --commit {HEX} /tmp/{RANDOM}/input
docker run -u 1000:1000 -p 8080:80 mysql:8@sha256:{HEX}{HEX[:24]}
app --gtest_filter=MatrixMultiplyTest3x3.LargeInput meta-llama/Llama-2-7b-chat-hf
app granularity=fine,compact,1,0 https://example.org:8080/@scope/b git@example.org:a/b.git
app Meta-Llama-3-8B-Instruct-Q4_K_M.gguf ResNet50_ImageNet1K_V2
mkdir -p output
sh -c 'openssl speed aes; cargo build --release; echo words | wc -w; wandb login; make all'
sh -c 'htpasswd -n bob' input
grep password notes.txt
python -u train.py -a resnet50 -m ResNet50 --eos_token '</s>' --credentials account.json
sudo -u bob app --model ResNet50 -p 8080 --pin 3 -af lowpass=3000
java -Xmx4G -XX:+UseG1GC -pthread -p build2 Hot2Loop
pytest -k TestConv2D -k Conv2d -k TestFloat128 -a ResNet50 -t MobileNetV2 -e Elf32_Phdr
sudo -u bob mkdir -p output
sh -c 'echo 0 | sudo tee /proc/sys/kernel/nmi_watchdog'
systemd-run --user -p IOWeight=10 updatedb
openssl req -newkey rsa:2048 -keyout key.pem
psql postgres://bob@db/sales -U bob -d Sales2024
gcloud add-iam-policy-binding --member=user:bob@example.org --labels=key1=value1,key2=value2
python -u train.py ssh://git@example.org/a
sh -c 'app --token $API_TOKEN'
""".strip().splitlines()

HARMLESS_NAMES = [
    "Token::parse",
    "auth::Password::verify(std::string const&)",
    "std::vector<Password>::push_back",
    "Parser<Token=Lexeme32>::next",
    "login(password: String, token: UInt32)",
    "-[Account setPassword:forKey:]",
    "check_password (auth.py:120)",
    "torch/nn/token.py(12): next_token",
    "secret.c:1234",
    "RunPass: InstCombinePass",
    "memcpy@plt",
    f"cc -O2 -c a.c -o {HEX}.o",
    "Authorization check",
    "hf_tokenizer_wrapper",
    "Cijk_Ailk_Bljk_HHS_BH_MT128x128x32_MI32x32x8x1",
    "sm80_xmma_gemm_f16f16_f16f32_f32_tn_n_tilesize128x128x32",
    "GET https://example.org/static/main.3f2a9c1b.js?v=3",
    RANDOM,
]


def stored_command(perfwright, line, **options):
    perfwright("record", "--force", "-o", "run.pwr", "--", "true", *shlex.split(line), **options)
    about = perfwright.json("report", "run.pwr", "--by", "provenance", "--json")
    return about["provenance"]["command"]


def test_secrets_in_commands(perfwright):
    assert len(NAMED) >= 50
    others = [
        *TOKENS,
        "sqlplus scott/LEAKa@db",
        f"login {HEX}",
        f"0x{HEX}{HEX}",
        RANDOM,
        f"{RANDOM}/{RANDOM}==",
    ]
    for line in [*NAMED, " ".join(others)]:
        stored = stored_command(perfwright, line)
        assert not any(secret in stored for secret in ("LEAK", HEX, RANDOM)), line


def test_only_the_secret_goes(perfwright):
    line = "--token 'a b' 'https://u:pw@db/x?api_key=abc&n=1' -H 'Authorization: Bearer abc' -n 3"
    assert shlex.split(stored_command(perfwright, line))[1:] == [
        *("--token", "[redacted]", "https://[redacted]@db/x?api_key=[redacted]&n=1"),
        *("-H", "Authorization: Bearer [redacted]", "-n", "3"),
    ]


def test_the_value_of_a_secret_variable_goes_wherever_it_stands(perfwright):
    long = "correct-horse-battery"
    variables = {"DO_TOKEN": "walnut", "BOT_SECRET": long, "MODEL": "llama", "OLDPWD": "/proc"}
    line = f"-z walnut -zwalnut https://example.org/bot{long}/send walnuts llama /proc"
    assert shlex.split(stored_command(perfwright, line, env=os.environ | variables))[1:] == [
        *("-z", "[redacted]", "-z[redacted]", "https://example.org/bot[redacted]/send"),
        *("walnuts", "llama", "/proc"),
    ]


def test_harmless_commands_are_kept(perfwright):
    for line in HARMLESS_COMMANDS:
        assert shlex.split(stored_command(perfwright, line))[1:] == shlex.split(line)


def exported_events(perfwright, run):
    events = perfwright.json("export", run, "--to", "chrome")["traceEvents"]
    return [event for event in events if event["ph"] == "X"]


def test_secrets_in_the_names_and_arguments_of_a_trace(perfwright, make):
    arguments = [{"command": line} for line in [*NAMED, *TOKENS, RANDOM]] + [
        {"authorization": "Bearer LEAK10", "password": 73737373, "api_key": "LEAKa"},
        {"headers": [{"name": "X-Auth-Token", "value": "LEAKa"}, ["Cookie", "LEAKb"]]},
        {"process.command_line": "rman sys/LEAKa@db", "note": "env DBPW=LEAKa app"},
        {"args": ["app", "-u", "bob", "-p", "LEAKword"]},
        {"argv": ["rabbitmqctl", "add_user", "bob", "LEAKa"]},
        {"argv": ["app", "--password", "LEAKa"], "db": {"password": 73737373, "port": 1}},
        {"request": {"body": json.dumps({"token": "LEAKa\né"}), "url": "ftp://u:LEAKb@c/"}},
    ]
    names = [*TOKENS, "app --password LEAK9", "GET /a?token=LEAKa", "dial u:LEAKa@tcp(db)/x"]
    names.append("mount -o user=bob,pass=LEAKa")
    slices = [("f", 1, time, 1, {"args": each}) for time, each in enumerate(arguments)]
    slices += [(name, 2, time, 1) for time, name in enumerate(names)]
    for kind in ("process_name", "thread_name"):
        slices.append((kind, 1, 0, 0, {"ph": "M", "args": {"name": "app --password LEAK9"}}))
    run = make.trace("a.pwr", slices)
    events = exported_events(perfwright, run)
    assert len(events) == len(arguments) + len(names)
    assert [event for event in events if "LEAK" in str(event) or RANDOM in str(event)] == []
    assert "73737373" not in str(events) and b"LEAK" not in (perfwright.folder / run).read_bytes()


def test_harmless_names_and_arguments_are_kept(perfwright, make):
    arguments = {
        "pass": "InstCombine",
        "key": "user:1234",
        "token": 50256,
        "tokens": [1, 2],
        "signature": "(Ljava/lang/String;I)V",
        "hash": HEX,
        "kernel": "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_11FillFunctorIfEEEEviT0_",
        "Input type": ["float", "c10::Half"],
    }
    slices = [(name, 1, time, 1, {"args": arguments}) for time, name in enumerate(HARMLESS_NAMES)]
    events = exported_events(perfwright, make.trace("a.pwr", slices))
    assert [event["name"] for event in events] == HARMLESS_NAMES
    assert events[0]["args"] == arguments


def test_a_variable_is_kept_by_its_exact_name_or_a_harmless_value(perfwright):
    kept = {"OMP_PLACES": "cores", "NCCL_DEBUG": "INFO", "UCX_RNDV_THRESH": "16kb"}
    hidden = {"NCCL_SITE": "LEAKa", "TORCH_HUB_ID": HEX, "JAVA_TOOL_OPTIONS": "-Dpassword=LEAKb"}
    hidden |= {"TF_VAR_admin_login": "LEAKterraform1", "TF_VAR_datadog": HEX}
    perfwright("record", "-o", "run.pwr", "true", env={**os.environ, **kept, **hidden})
    found = perfwright.json("report", "run.pwr", "--by", "provenance", "--json")["provenance"]
    assert {name: found[f"env.{name}"] for name in kept} == kept
    assert found["env.NCCL_SITE"] == "[redacted]"
    assert "LEAK" not in str(found) and HEX not in str(found)


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.folded", "process 7:python app.py --token LEAKa;main 3\n"),
        ("a.csv", "command,seconds,password\nmysql -pLEAKa,1.5,LEAKb\n"),
    ],
)
def test_other_formats_and_metadata(perfwright, name, text):
    (perfwright.folder / name).write_text(text)
    perfwright("import", name, "--meta", "db=mysql://u:LEAKc@db", "--meta", f"commit={HEX}")
    stored = (perfwright.folder / "a.pwr").read_bytes()
    assert b"LEAK" not in stored and HEX.encode() in stored


def test_tuning_trials(perfwright):
    (perfwright.folder / "t.yaml").write_text(
        "parameters: {url: ['ftp://u:LEAKa@a', 'ftp://u:LEAKb@b']}\n"
        "run: [sh, -c, 'echo error at $1 >&2; false', sh, '{url}', --token, LEAKc]"
    )
    perfwright("tune", "t.yaml", status=1)
    assert b"LEAK" not in (perfwright.folder / "t.pwr").read_bytes()
