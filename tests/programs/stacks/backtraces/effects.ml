(* A scheduler, generators and state, all made of OCaml 5's effects and nested in each other. *)
open Effect
open Effect.Deep

external note : Printexc.raw_backtrace -> unit = "note_ocaml_backtrace"

type _ Effect.t +=
  | Yield : unit Effect.t
  | Fork : (unit -> unit) -> unit Effect.t
  | Next : int Effect.t
  | Give : int -> unit Effect.t
  | Unknown : unit Effect.t

let[@inline never] point () : unit = note (Printexc.get_callstack max_int)

let schedule (main : unit -> unit) : unit =
  let waiting = ref [] in
  let rec spawn (task : unit -> unit) : unit =
    let effc (type a) (request : a Effect.t) : ((a, unit) continuation -> unit) option =
      let wait (k : (unit, unit) continuation) : unit =
        let go_on () = if Random.int 40 = 0 then discontinue k Exit else continue k () in
        waiting := (Random.bits (), go_on) :: !waiting
      in
      match request with
      | Yield -> Some wait
      | Fork child -> Some (fun k -> wait k; spawn child)
      | _ -> None
    in
    match_with task () { retc = point; exnc = (fun _ -> point ()); effc }
  in
  spawn main;
  while !waiting <> [] do
    let sorted = List.sort (fun (a, _) (b, _) -> compare a b) !waiting in
    waiting := List.tl sorted;
    snd (List.hd sorted) ();
    point ()
  done

let with_counter (body : unit -> unit) : unit =
  let count = ref 0 in
  let effc (type a) (request : a Effect.t) : ((a, unit) continuation -> unit) option =
    match request with
    | Next -> Some (fun k -> incr count; point (); continue k !count)
    | _ -> None
  in
  try_with body () { effc }

let rec walk (depth : int) : unit =
  if depth > 0 then begin
    walk (depth - 1);
    perform (Give (perform Next));
    if Random.int 3 = 0 then (try perform Yield with Exit -> point ());
    point ();
    walk (Random.int depth)
  end

let generate (depth : int) : int Seq.t =
  let effc (type a) (request : a Effect.t) : ((a, int Seq.node) continuation -> int Seq.node) option =
    match request with
    | Give value -> Some (fun k -> Seq.Cons (value, continue k))
    | _ -> None
  in
  fun () -> match_with walk depth { retc = (fun () -> Seq.Nil); exnc = raise; effc }

let rec under (path : int) (body : unit -> unit) : unit =
  if path <= 1 then body ()
  else if path mod 2 = 0 then (under (path / 2) body; point ())
  else Fun.protect ~finally:point (fun () -> under (path / 2) body)

let rec deep (depth : int) : int = if depth = 0 then (perform Yield; point (); 0) else 1 + deep (depth - 1)

let task () : unit =
  with_counter (fun () ->
      Seq.iter (fun _ -> point ()) (Seq.take (Random.int 12) (generate 4));
      (try perform Unknown with Unhandled _ -> point ());
      ignore (deep (Random.int 300)))

let run () : unit =
  schedule (fun () ->
      for number = 1 to int_of_string Sys.argv.(1) do
        try perform (Fork (fun () -> under number task)) with Exit -> ()
      done)

let () =
  let other = Domain.spawn run in
  run ();
  Domain.join other
