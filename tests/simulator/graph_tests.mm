#import <MetalPerformanceShadersGraph/MetalPerformanceShadersGraph.h>
#include <gmock/gmock.h>

#include "fixtures/simulator/api/log.h"

namespace {

using mpsgate::simulator::take_guess;
using testing::ElementsAre;
using testing::HasSubstr;
using Floats = std::vector<float>;

class Graph : public testing::Test {
 protected:
  Graph() {
    take_guess();
  }

  MPSGraphTensorData* data_of(id<MTLBuffer> buffer, MPSShape* shape) {
    return [[MPSGraphTensorData alloc] initWithMTLBuffer:buffer
                                                   shape:shape
                                                dataType:MPSDataTypeFloat32];
  }

  id<MTLBuffer> buffer_of(const Floats& values) {
    return [device newBufferWithBytes:values.data() length:values.size() * sizeof(float) options:0];
  }

  MPSGraphTensor* feed(const Floats& values, MPSShape* declared = nil) {
    MPSShape* shape = @[ @(values.size()) ];
    MPSGraphTensor* placeholder = [graph placeholderWithShape:declared != nil ? declared : shape
                                                     dataType:MPSDataTypeFloat32
                                                         name:nil];
    feeds[placeholder] = data_of(buffer_of(values), shape);
    return placeholder;
  }

  Floats run(MPSGraphTensor* result, std::size_t count) {
    id<MTLBuffer> buffer = buffer_of(Floats(count, -1));
    auto* commands = [MPSCommandBuffer commandBufferFromCommandQueue:[device newCommandQueue]];
    [graph encodeToCommandBuffer:commands
                           feeds:feeds
                targetOperations:nil
               resultsDictionary:@{
                 result : data_of(buffer, @[ @(count) ])
               }
             executionDescriptor:nil];
    const auto* first = static_cast<const float*>([buffer contents]);
    EXPECT_EQ(*first, -1) << "it ran before the commit";
    [commands commit];
    return {first, first + count};
  }

  MPSGraphTensor* sum(MPSGraphTensor* a, MPSGraphTensor* b) {
    return [graph additionWithPrimaryTensor:a secondaryTensor:b name:nil];
  }

  MPSGraphTensor* cast(MPSGraphTensor* a, MPSDataType type) {
    return [graph castTensor:a toType:type name:nil];
  }

  id<MTLDevice> device = MTLCreateSystemDefaultDevice();
  MPSGraph* graph = [MPSGraph new];
  NSMutableDictionary* feeds = [NSMutableDictionary new];
};

TEST_F(Graph, RunsAtCommitAndKnowsItsShapes) {
  MPSGraphTensor* rows = [graph reshapeTensor:feed({1, 2, 3, 4, 5, 6})
                                    withShape:@[ @2, @(-1) ]
                                         name:nil];
  MPSGraphTensor* sums = [graph reductionSumWithTensor:rows axes:@[ @1 ] name:nil];
  EXPECT_STREQ([sums.shape componentsJoinedByString:@"x"].UTF8String, "2x1");
  EXPECT_THAT(run(sums, 2), ElementsAre(6, 15));
  EXPECT_EQ(take_guess(), "");
}

TEST_F(Graph, NilAxesReduceAllAndNoAxesNothing) {
  MPSGraphTensor* x = feed({1, 2});
  EXPECT_THAT(run([graph reductionSumWithTensor:x axes:nil name:nil], 2), ElementsAre(3, 3));
  EXPECT_THAT(run([graph reductionSumWithTensor:x axes:@[] name:nil], 2), ElementsAre(1, 2));
}

TEST_F(Graph, AnIndexOutOfRangeReadsZero) {
  MPSGraphTensor* indices = cast(feed({1, 2, -1}), MPSDataTypeInt32);
  MPSGraphTensor* taken = [graph gatherAlongAxis:0
                               withUpdatesTensor:feed({5, 6})
                                   indicesTensor:indices
                                            name:nil];
  EXPECT_THAT(run(taken, 3), ElementsAre(6, 0, 0));
}

TEST_F(Graph, HalvesRoundOnlyAtACastOrTheResult) {
  MPSGraphTensor* large = cast(feed({2049}), MPSDataTypeFloat16);
  MPSGraphTensor* one = [graph constantWithScalar:1 dataType:MPSDataTypeFloat16];
  EXPECT_THAT(run(sum(sum(large, one), one), 1), ElementsAre(2050));
  EXPECT_THAT(run(sum(large, one), 1), ElementsAre(2048));
}

TEST_F(Graph, ShapesThatDisagreeWithTheBuffersAreAGuess) {
  run([graph negativeWithTensor:feed({1, 2, 3}, @[ @4 ]) name:nil], 3);
  EXPECT_THAT(take_guess(), HasSubstr("fed to a placeholder of shape [4]"));
  feeds = [NSMutableDictionary new];
  run(feed({1, 2, 3}), 2);
  EXPECT_THAT(take_guess(), HasSubstr("stored in a buffer of shape [2]"));
}

TEST_F(Graph, AGuessCountsInEachRunOfAKeptGraph) {
  MPSGraphTensor* roots = [graph squareRootWithTensor:cast(feed({4}), MPSDataTypeInt32) name:nil];
  for (int i = 0; i < 2; ++i) {
    run(roots, 1);
    EXPECT_EQ(take_guess(), "floating-point arithmetic on Int");
  }
}

TEST_F(Graph, WhatAbortsOnAMacAborts) {
  EXPECT_DEATH(run(sum(feed({1, 2}), feed({1, 2, 3})), 3), "not broadcast compatible");
  EXPECT_DEATH(sum(feed({1}), cast(feed({1}), MPSDataTypeFloat16)), "the same element type");
  EXPECT_DEATH(data_of(buffer_of({1}), @[ @2 ]), "buffer is not large enough. Must be 8 bytes");
  EXPECT_DEATH((void)@[ @1 ][1], "index beyond bounds");
}

TEST_F(Graph, AShapeIsCopiedWhenItsNodeIsMade) {
  NSMutableArray* times = [NSMutableArray arrayWithArray:@[ @2 ]];
  MPSGraphTensor* tiled = [graph tileTensor:feed({7}) withMultiplier:times name:nil];
  times[0] = @3;
  EXPECT_EQ(tiled.shape[0].intValue, 2);
}

TEST(Foundation, NumbersOutliveTheirPoolAndKeepAllTheirBits) {
  NSNumber* small = nil;
  @autoreleasepool {
    small = @(-5);
    EXPECT_EQ(@(INT64_MAX).longValue, INT64_MAX);
  }
  EXPECT_EQ(small.intValue, -5);
}

TEST(Heap, GetsItsRoomBackWhenABufferDies) {
  MTLHeapDescriptor* descriptor = [MTLHeapDescriptor new];
  descriptor.size = 1024;
  id<MTLHeap> heap = [MTLCreateSystemDefaultDevice() newHeapWithDescriptor:descriptor];
  id<MTLBuffer> buffer = [heap newBufferWithLength:700 options:0];
  EXPECT_NE(*static_cast<int*>([buffer contents]), 0);
  EXPECT_TRUE([heap newBufferWithLength:300 options:0] == nil);
  [buffer release];
  EXPECT_EQ([heap maxAvailableSizeWithAlignment:256], 1024U);
}

} // namespace
