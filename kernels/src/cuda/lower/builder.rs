//! Collects a program's stages, weights and tensors, and at the end fits the tensors into a workspace.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use bytemuck::Pod;

use crate::cuda::program::{
    Argument, EVERY_CLASS, Number, Output, Place, Program, Stage, Variant, Work,
};
use crate::plan::{Feed, MASK_STRIDE, Plan, Shape, Step, View};
use crate::{PIECE_FRAMES, PIECES_PER_WINDOW};

/// Tensors and weights start on a cache line of their own.
const ALIGNMENT: usize = 128;

pub struct Builder<'a> {
    pub plan: &'a Plan,
    pub feed: Option<Feed>,
    /// Whether stages now run for each piece of an item, as they do from ResNet34's pooling on.
    pub per_piece: bool,
    /// The batch classes in which stages now run.
    pub classes: Range<usize>,
    stages: Vec<Stage>,
    weights: Vec<u8>,
    /// How many bytes of the weights belong to earlier stages.
    weights_claimed: usize,
    /// Each tensor's bytes for one item.
    tensors: Vec<usize>,
    buffers: HashMap<usize, Place>,
}

impl<'a> Builder<'a> {
    pub fn new(plan: &'a Plan, feed: Option<Feed>) -> Self {
        let (stages, weights, weights_claimed, tensors, buffers) = Default::default();
        let (per_piece, classes) = (false, EVERY_CLASS);
        Self { plan, feed, per_piece, classes, stages, weights, weights_claimed, tensors, buffers }
    }

    /// Appends weights for the next stage.
    pub fn weights<T: Pod>(&mut self, values: &[T]) -> Argument {
        let offset = self.weights.len().next_multiple_of(ALIGNMENT);
        self.weights.resize(offset, 0);
        self.weights.extend_from_slice(bytemuck::cast_slice(values));
        Argument::Weights(offset)
    }

    /// A tensor that is none of the plan's buffers.
    pub fn scratch(&mut self, shape: Shape, number: Number) -> Place {
        self.tensors.push(
            (shape.numbers() * number.bytes() * self.runs_per_item()).next_multiple_of(ALIGNMENT),
        );
        Place { tensor: self.tensors.len() - 1, first: 0, shape, pitch: shape.channels, number }
    }

    /// Where a view is written. The first write to a buffer decides its numbers, and pads its
    /// channels to a multiple of `multiple`.
    pub fn output(&mut self, view: View, number: Number, multiple: usize) -> Place {
        if !self.buffers.contains_key(&view.buffer) {
            let shape = self.plan.buffers[view.buffer];
            let place = self.scratch(
                Shape { channels: shape.channels.next_multiple_of(multiple), ..shape },
                number,
            );
            self.buffers.insert(view.buffer, place);
        }
        self.input(view)
    }

    /// Where a view has been written.
    pub fn input(&self, view: View) -> Place {
        let place = self.buffers[&view.buffer];
        Place {
            first: view.first,
            shape: Shape { channels: view.channels, ..place.shape },
            ..place
        }
    }

    pub fn whole(&self, buffer: usize) -> View {
        View { buffer, first: 0, channels: self.plan.buffers[buffer].channels }
    }

    /// Appends a stage. Its traffic is taken to be the tensors among its arguments.
    pub fn stage(
        &mut self,
        name: &str,
        variants: &[Variant],
        flops: usize,
        mut arguments: Vec<Argument>,
    ) -> &mut Stage {
        arguments.insert(0, if self.per_piece { Argument::Pieces } else { Argument::Items });
        let bytes =
            places(&arguments).map(|place| place.shape.numbers() * place.number.bytes()).sum();
        let weight_bytes =
            self.weights.len() - std::mem::replace(&mut self.weights_claimed, self.weights.len());
        self.stages.push(Stage {
            name: name.into(),
            kind: variants[0].kernel.into(),
            variants: variants.into(),
            arguments,
            runs_per_item: self.runs_per_item(),
            classes: self.classes.clone(),
            output: None,
            work: Work { flops_per_run: flops, bytes_per_run: bytes, weight_bytes },
        });
        self.stages.last_mut().expect("one was just pushed")
    }

    /// Notes that the last stage finishes a view.
    pub fn finishes(&mut self, view: View) -> &mut Output {
        let output = Output { view, place: self.input(view), rests: vec![0.0; view.channels] };
        self.stages.last_mut().expect("a stage comes first").output.insert(output)
    }

    fn runs_per_item(&self) -> usize {
        if self.per_piece { PIECES_PER_WINDOW } else { 1 }
    }

    pub fn finish(self) -> (Program, Vec<u8>) {
        let last: &Step = self.plan.steps.last().expect("a plan has steps");
        let result = self.input(last.output);
        assert!(result.number == Number::Float && result.pitch == result.shape.channels);
        let ranges = self.fit_tensors();
        let program = Program {
            offsets: ranges.iter().map(|range| range.start).collect(),
            workspace_bytes_per_item: ranges.iter().map(|range| range.end).max().unwrap_or(0),
            table_words_per_item: match self.feed {
                None => 0,
                Some(Feed::Piece) => PIECE_FRAMES / 2,
                Some(Feed::Span(span)) => PIECES_PER_WINDOW * (1 + span.div_ceil(MASK_STRIDE)),
            },
            stages: self.stages,
            result,
        };
        (program, self.weights)
    }

    /// Largest first, each tensor goes to the lowest place that is free from its first stage to its last.
    fn fit_tensors(&self) -> Vec<Range<usize>> {
        let mut lives = vec![(usize::MAX, 0); self.tensors.len()];
        for (index, stage) in self.stages.iter().enumerate() {
            for place in places(&stage.arguments) {
                lives[place.tensor] = (lives[place.tensor].0.min(index), index);
            }
        }
        let mut order: Vec<usize> = (0..self.tensors.len()).collect();
        order.sort_by_key(|&tensor| Reverse(self.tensors[tensor]));

        let mut ranges = vec![0..0; self.tensors.len()];
        for tensor in order {
            let ((first, last), bytes) = (lives[tensor], self.tensors[tensor]);
            let living =
                lives.iter().zip(&ranges).filter(|((from, to), _)| *from <= last && first <= *to);
            let mut taken: Vec<&Range<usize>> = living.map(|(_, range)| range).collect();
            taken.sort_by_key(|range| range.start);
            let start = taken.iter().fold(0, |start, range| {
                if start + bytes <= range.start { start } else { start.max(range.end) }
            });
            ranges[tensor] = start..start + bytes;
        }
        ranges
    }
}

fn places(arguments: &[Argument]) -> impl Iterator<Item = Place> {
    arguments.iter().filter_map(|argument| {
        if let Argument::Tensor(place) = argument { Some(*place) } else { None }
    })
}
