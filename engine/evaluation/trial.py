"""Take one filter through one trial. This is the only place where a label reaches a filter."""

import resource
from collections import deque
from contextlib import closing

import numpy as np
from msgspec import Struct

from ..verdict import SPAM_SCORE
from .bogofilter import Bogofilter
from .corpus import Corpus, Floats
from .feedback import Feedback, plan_feedback
from .methods import BOGOFILTER, Method
from .own import Direct, Journalled
from .protocols import Trial
from .subject import Answer, Lesson, Subject, Tick


class Outcome(Struct, frozen=True):
    batch: Floats  # a row of (score, ready) for each message of `Trial.batch`
    online: Floats
    lessons: int
    seconds: float  # of processor time, that of other programs included
    size: int
    nodes: int | None


def processor_time() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def new_subject(method: Method, corpus: Corpus) -> Subject:
    if method.name == BOGOFILTER:
        return Bogofilter(corpus)
    return (Direct if method.direct else Journalled)(method, corpus)


def run_trial(method: Method, corpus: Corpus, trial: Trial, seed: int, tick: Tick) -> Outcome:
    feedback = plan_feedback(trial.regime, corpus, seed)
    with closing(new_subject(method, corpus)) as subject:
        began = processor_time()
        for command in trial.start:
            lessons = zip(command.tolist(), feedback.told[command].tolist(), strict=True)
            subject.teach_all(list(lessons), tick)
        batch = []
        for answer in subject.score_all(trial.batch.tolist()):
            batch.append(answer)
            tick()
        online, taught = run_online(subject, trial, feedback, tick)
        seconds = processor_time() - began
        return Outcome(
            np.array(batch, float).reshape(len(trial.batch), 2),
            np.array(online, float).reshape(len(trial.online), 2),
            taught + sum(map(len, trial.start)),
            seconds,
            subject.size(),
            subject.nodes(),
        )


def run_online(
    subject: Subject, trial: Trial, feedback: Feedback, tick: Tick
) -> tuple[list[Answer], int]:
    regime, indices = trial.regime, trial.online.tolist()
    answers: list[Answer] = []
    if regime.policy == "none":
        for answer in subject.score_all(indices):
            answers.append(answer)
            tick()
        return answers, 0
    told, offered = feedback.told.tolist(), feedback.offered.tolist()
    at_once = not regime.delay and not regime.needs_verdict
    waiting: deque[Lesson | None] = deque()
    taught = 0
    for index in indices:
        spam = told[index]
        if at_once and offered[index] and regime.reports(spam, False):
            answers.append(subject.score_then_teach(index, spam))
            taught += 1
        else:
            score, ready = answer = subject.score(index)
            answers.append(answer)
            reported = offered[index] and regime.reports(spam, ready and score >= SPAM_SCORE)
            waiting.append((index, spam) if reported else None)
            if len(waiting) > regime.delay and (lesson := waiting.popleft()):
                subject.teach(*lesson)
                taught += 1
        tick()
    return answers, taught
