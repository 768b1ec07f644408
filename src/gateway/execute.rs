//! ExecutePlan and ReattachExecute.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use tokio::time::Instant;

use super::{
    call::Call,
    detached, housekeeping,
    operation::{Operation, Target},
    relay::{End, relay_while_open},
    route,
};
use crate::{
    activity::Busy,
    api::clip,
    connect::{
        self, Error, ErrorClass, is_not_found,
        plan::{Plan, relation},
        wire::Writer,
    },
    driver::body_of,
    records::{Query, Record},
    sessions::{Class, InUse, Intent},
};

/// A plan larger than this is read on a thread that may block.
const LARGE: usize = 1 << 20;
const COUNT_JOBS_EVERY: Duration = Duration::from_secs(9);
const MAX_TAGS: usize = 16;

pub async fn execute(mut call: Call<'_>) -> Result<(), Error> {
    let given = call.request.operation_id()?.map(String::from);
    let id = given.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    let plan = match call.request.unpacked_size().map(|size| size.min(call.gateway.message_bytes)) {
        Some(size) => {
            call.buffered.push(call.gateway.buffered_bytes.take(&call.cluster.id, size)?);
            tokio::task::block_in_place(|| call.request.unpack_plan(size))?
        }
        None => call.request.plan(),
    };
    let intent = looking_at(&plan, || Intent::of_plan(&plan, &id));
    if intent.class == Class::Housekeeping {
        return housekeeping::serve(call, intent.edits).await;
    }
    let session = call.session()?;
    // With an id, the gateway can interrupt it.
    let with_id = given.is_none().then(|| Writer::new().put(6, &id).finish());
    if intent.class == Class::Listener {
        let (busy, upstream) = call.reach(&session, true).await?;
        if let Some(change) = session.begin_change(intent.edits, &busy.driver).await? {
            change.commit(&busy.driver, &upstream, None).await;
        }
        let target = Target { driver: busy.driver.clone(), upstream };
        drop((busy, session));
        return pass(&call, &target, with_id, None).await;
    }

    if let Some(earlier) = call.gateway.operations.get(&call.server_id, &id).filter(|earlier| !earlier.withdraw()) {
        if earlier.inherited {
            return Err(Error::new(ErrorClass::Unavailable, "The operator has changed. Reattach to the operation."));
        }
        // The driver that has it knows its id, and will not run it twice.
        return attach(&mut call, &earlier, None, None).await?.ok_or_else(unreachable);
    }
    if session.sent.lock().has_write(&id) {
        let message = "A write with this operation id has been sent already, and is not sent again.";
        return Err(Error::new(ErrorClass::DuplicateOperation, message));
    }
    let operation = looking_at(&plan, || begin(&call, session, id, &plan, intent.class));
    drop(plan);
    if let Some(twin) = call.gateway.operations.insert(&operation).filter(|twin| !twin.withdraw()) {
        call.gateway.operations.insert(&twin);
        return Err(
            operation.refuse(Error::new(ErrorClass::DuplicateOperation, "An operation with this id is running."))
        );
    }
    send(call, &operation, intent, with_id).await
}

fn looking_at<T>(plan: &Bytes, look: impl FnOnce() -> T) -> T {
    if plan.len() > LARGE { tokio::task::block_in_place(look) } else { look() }
}

fn unreachable() -> Error {
    Error::new(ErrorClass::Unavailable, "The driver cannot be reached just now.")
}

fn begin(call: &Call<'_>, session: InUse, id: String, plan: &Bytes, class: Class) -> Arc<Operation> {
    let plan = Plan::new(plan);
    let statement = plan.shown_sql().map(|text| {
        let mut hasher = DefaultHasher::new();
        (&call.server_id, text).hash(&mut hasher);
        hasher.finish()
    });
    let tags: Vec<_> = call.request.tags().map(String::from).collect();
    let rows = plan.source().filter(|source| source.kind == relation::LOCAL).and_then(|source| source.body.get(1));
    let new_record = || {
        let inherited = call.gateway.take_heirloom(&call.cluster, &call.identity.name, &id);
        Some(inherited.unwrap_or_else(|| record(call, &session, &id, plan, class, &tags)))
    };
    let record = match class {
        Class::Read if rows.is_some_and(|rows| session.sent.lock().is_result(rows.0)) => None,
        Class::Read => statement.and_then(|it| call.gateway.operations.resume(it, &id)).or_else(new_record),
        Class::Analysis | Class::Write => new_record(),
        Class::Housekeeping | Class::Support | Class::Listener => None,
    };
    Arc::new(Operation {
        reattachable: call.request.is_reattachable(),
        statement: statement.filter(|_| class == Class::Analysis),
        ..Operation::new(call.gateway.clone(), session, id, class, tags, record)
    })
}

fn record(call: &Call<'_>, session: &InUse, id: &str, plan: Plan<'_>, class: Class, tags: &[String]) -> Record {
    let settings = call.cluster.definition().spec.records;
    let query = Query {
        user: call.identity.name.clone(),
        origin: route::origin(&call.head.headers, call.request.client_type()),
        text: plan.shown_sql().map_or_else(|| Query::excerpt(&plan.account()), Query::excerpt),
        session_id: call.session_id.clone(),
        operation_id: id.into(),
        writes: class == Class::Write,
        drawn: plan.is_drawn(),
        tags: tags.iter().take(MAX_TAGS).map(|tag| clip(tag, 256)).collect(),
        namespace: session.namespace(&call.cluster.profile()),
    };
    let opted_out = settings.allow_opt_out && route::opts_out(&call.head.headers);
    call.gateway.recorder.begin(&call.cluster, query, settings.enabled && !opted_out)
}

/// Gets a new operation to the driver, however long that takes to wake.
async fn send(
    mut call: Call<'_>,
    operation: &Arc<Operation>,
    intent: Intent,
    with_id: Option<Bytes>,
) -> Result<(), Error> {
    let session = &operation.session;
    let prepared = async {
        let (busy, upstream) = call.reach(session, operation.class != Class::Support).await?;
        session.guard(&intent.targets, &busy.driver.profile)?;
        if operation.class == Class::Write {
            session.before_write().await?;
        }
        let change = session.begin_change(intent.edits, &busy.driver).await?;
        Ok((Target { driver: busy.driver.clone(), upstream }, change, busy))
    };
    let cancelled = || Error::new(ErrorClass::Cancelled, "It was cancelled before it reached Spark.");
    let prepared = tokio::select! {
        biased;
        () = operation.cancel.cancelled() => Err(cancelled()),
        () = operation.ended.cancelled() => Err(cancelled()),
        prepared = prepared => prepared,
    };
    let started = prepared.and_then(|(target, change, busy)| {
        let mut state = operation.state.lock();
        if operation.ended.is_cancelled() {
            return Err(cancelled());
        }
        (state.target, state.change) = (Some(target), change);
        state.record.as_ref().inspect(|record| record.start(&busy.driver));
        if operation.class == Class::Write {
            session.sent.lock().note_write(&operation.id);
        }
        Ok(busy)
    });
    let busy = started.map_err(|error| operation.retract(error))?;
    match attach(&mut call, operation, with_id, Some(busy)).await? {
        Some(()) => Ok(()),
        None => {
            session.sent.lock().forget_write(&operation.id);
            Err(operation.retract(unreachable()))
        }
    }
}

pub async fn reattach(mut call: Call<'_>) -> Result<(), Error> {
    let missing = || Error::new(ErrorClass::MalformedRequest, "The call names no operation.");
    let id = call.request.operation_id()?.ok_or_else(missing)?.to_owned();
    call.gateway.adopt(&call.cluster).await;
    if let Some(operation) = call.gateway.operations.get(&call.server_id, &id).filter(|operation| !operation.withdraw())
    {
        operation.session.touch();
        return attach(&mut call, &operation, None, None).await?.ok_or_else(unreachable);
    }
    // It has ended, it began under an earlier operator, or it never arrived.
    let session = call.session()?;
    if let Some(error) = session.sent.lock().end_of(&id) {
        return Err(error);
    }
    let driver = call.cluster.peek().await;
    let Some(target) = driver.and_then(|driver| Some(Target { upstream: session.bound_to(&driver)?, driver })) else {
        if call.cluster.is_out_of_reach() {
            return Err(unreachable());
        }
        let error = session.sent.lock().not_found(&id, None);
        return Err(call.gateway.settle_heirloom(call.gateway.take_heirloom(&call.cluster, &session.user, &id), error));
    };
    let _busy = (!session.is_listening(&id)).then(|| call.cluster.enter());
    let not_found = session.sent.lock().not_found(&id, Some(&target.driver));
    pass(&call, &target, None, Some(not_found)).await
}

/// Relays a stream that the gateway keeps no account of. `not_found` replaces the driver's error of that kind.
async fn pass(call: &Call<'_>, target: &Target, more: Option<Bytes>, not_found: Option<Error>) -> Result<(), Error> {
    let body = body_of(call.framed(&target.upstream, more));
    let trailers = relay_while_open(call, &target.driver, body, &mut ()).await.into_trailers()?;
    if let Some(error) =
        not_found.filter(|_| connect::failure_of(&trailers).is_some_and(|failure| is_not_found(&failure.class)))
    {
        return Err(error);
    }
    call.reply.finish(trailers).await;
    Ok(())
}

/// Relays one stream of an operation that has a target. `busy` is given with its first. `None` if nothing was sent.
async fn attach(
    call: &mut Call<'_>,
    operation: &Arc<Operation>,
    more: Option<Bytes>,
    busy: Option<Busy>,
) -> Result<Option<()>, Error> {
    let Some(Target { driver, upstream }) = operation.target() else { return Ok(None) };
    let is_first = busy.is_some();
    let busy = busy.or_else(|| call.cluster.enter());
    let attachment = operation.state.lock().attach();
    let (body, mut observer) = (call.take_body(&upstream, more), &**operation);
    let end = tokio::select! {
        biased;
        end = relay_while_open(call, &driver, body, &mut observer) => end,
        error = supervise(operation) => return Err(error),
    };
    let failure = match &end {
        End::NotSent if is_first => return Ok(None),
        End::Lost(why) if !operation.ended.is_cancelled() => return Err(operation.lose(why)),
        End::Trailers(trailers) => connect::failure_of(trailers),
        _ => None,
    };
    // Errors about this stream, and not about the operation.
    let passing = |class: &str| {
        is_not_found(class)
            || class.starts_with("INVALID_CURSOR")
            || class.ends_with("OPERATION_ALREADY_EXISTS")
            || ["Cancelled", "DeadlineExceeded", "Unavailable"].contains(&class)
    };
    match (failure, &end) {
        _ if operation.ended.is_cancelled() => {}
        (Some(failure), _) if operation.inherited && is_not_found(&failure.class) => {
            return Err(operation.disown(&driver));
        }
        (Some(failure), _) if !passing(&failure.class) => operation.fail(failure),
        (None, End::Trailers(_)) if !operation.reattachable => operation.succeed().await,
        // Spark interrupts such an operation when its one stream ends. Its client would answer a passing error by
        // sending it again, so it gets a final one.
        _ if !operation.reattachable => {
            return Err(operation.give_up(ErrorClass::Cancelled, "Its stream broke, and it cannot be reattached."));
        }
        (failure, _) => {
            // Spark ends each stream after two minutes, and then the client comes back, however slowly it reads.
            let by_spark = failure.is_none() && matches!(end, End::Trailers(_));
            let expected_back = if by_spark { detached::ABANDONED_AFTER } else { Duration::ZERO };
            tokio::spawn(detached::follow(operation.clone(), attachment, busy, expected_back));
        }
    }
    call.reply.finish(connect::with_hint(end.into_trailers()?)).await;
    Ok(Some(()))
}

/// Interrupts the operation when its record asks for that, and ends it if it has no executor to run on.
async fn supervise(operation: &Operation) -> Error {
    let cancelled = async {
        operation.cancel.cancelled().await;
        loop {
            // The first interrupt can reach the driver before the plan does.
            operation.interrupt().await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    let starved = async {
        let mut fed = Instant::now();
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let progress = operation.state.lock().progress;
            if !progress.is_waiting() {
                fed = Instant::now();
            } else if let Some(error) = operation.session.cluster.starvation(fed.elapsed()) {
                operation.interrupt().await;
                return operation.give_up(error.class, &error.message);
            }
        }
    };
    // The stream tells of stages and tasks, but not of jobs or of failed tasks.
    let counted = async {
        loop {
            tokio::time::sleep(COUNT_JOBS_EVERY).await;
            let Some(Target { driver, .. }) = operation.target() else { continue };
            if let Some(progress) = driver.progress(Some(&operation.id)).await {
                operation.state.lock().record.as_ref().inspect(|record| record.set_progress(progress));
            }
        }
    };
    tokio::select! {
        error = counted => error,
        error = cancelled => error,
        error = starved => error,
    }
}
